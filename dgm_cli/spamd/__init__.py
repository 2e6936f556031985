"""`dgm serve`: a server that speaks the protocol of SpamAssassin's spamd.

`server` opens the sockets and forks the workers. A `worker` takes a request from a `connection`,
asks `users` for the model, and sends back what `answers` or `learning` makes of it.
"""
