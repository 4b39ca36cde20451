"""Order the stages, run them on one slide, reach the verdict and render the corrections."""
