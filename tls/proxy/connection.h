/* One client: its handshake, then the relay between it and the upstream. */
#ifndef TLS_PROXY_CONNECTION_H
#define TLS_PROXY_CONNECTION_H

struct worker;

/* Takes the client that waits at the worker's listener. */
void connection_accept(struct worker *worker);

void connection_cut_off_all(struct worker *worker);

#endif
