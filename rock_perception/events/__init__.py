"""From the drivers' bytes to filtered, rectified event stacks on one clock."""
