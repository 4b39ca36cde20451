"""Plain PNG, JPEG and untiled TIFF images, through Pillow."""
