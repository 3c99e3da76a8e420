"""The operator's web page, and the server that stands between it and the stack."""
