"""Labels and macro images, which name the patient and so must reach no output."""
