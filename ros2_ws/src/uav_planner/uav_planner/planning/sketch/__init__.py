"""From a stroke on the depth image to the path that it means, and the flying of that path."""
