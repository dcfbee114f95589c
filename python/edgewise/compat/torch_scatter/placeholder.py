"""The original keeps stand-ins for its documentation build here. Nothing needs them."""
