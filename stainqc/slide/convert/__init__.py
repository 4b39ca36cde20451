"""A slide in another format, with its JPEG tiles copied wherever they can be."""
