"""The experiment of Tellez et al.: which recipe survives another centre's slides."""
