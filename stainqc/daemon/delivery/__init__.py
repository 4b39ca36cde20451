"""Takes slides to their destinations: stage a whole copy, commit that, hand it over."""
