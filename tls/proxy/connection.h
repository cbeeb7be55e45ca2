/* One client: its handshake, then the relay between it and the upstream. */
#ifndef TLS_PROXY_CONNECTION_H
#define TLS_PROXY_CONNECTION_H

struct worker;

/* Takes over a client's socket, which is already counted among the open connections. */
void connection_start(struct worker *worker, int client);

void connection_cut_off_all(struct worker *worker);

#endif
