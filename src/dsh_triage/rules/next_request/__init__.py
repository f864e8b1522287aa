"""Whether the next request can be sent, judged by the route and by the errors in the log."""
