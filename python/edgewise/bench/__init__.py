"""`edgewise bench`: every operation on one graph, checked and timed beside the installed peers."""
