/* The key server's protocol: one message a packet, on a Unix socket of the type SOCK_SEQPACKET, in
 * the machine's byte order. Either end closes the connection if it receives anything else. */
#ifndef BACKENDS_KEYSERVER_PROTOCOL_H
#define BACKENDS_KEYSERVER_PROTOCOL_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/un.h>

enum { MAX_KEYS_PER_CLIENT = 4096 };

/* A client numbers its own keys and jobs. Its keys last as long as its connection. */
enum message_type {
    MESSAGE_KEY = 1,    /* key, op and flags; the parts are n, e, p and q */
    MESSAGE_FORGET = 2, /* key */
    MESSAGE_JOB = 3,    /* job and key; the one part is the input */
    MESSAGE_ANSWER = 4, /* job, status and flags; one part: the output, or an error's text */
    MESSAGE_HELLO = 5   /* the server answers with the same, and flags */
};

enum { ANSWER_GROUPED = 1 << 0 };
/* In a hello, says that the server's backend is constant-time. In a key, demands that it is,
 * because the server may have been restarted with another backend since its hello. */
enum { FLAG_CONSTANT_TIME = 1 << 1 };
enum { MESSAGE_PARTS = 4 };

struct message {
    char magic[4]; /* "CBK1" */
    uint32_t type;
    uint64_t job, key;
    cb_op op;
    cb_status status;
    uint32_t flags;
    uint16_t part_lens[MESSAGE_PARTS];                  /* each at most CB_MAX_NUMBER_BYTES */
    uint8_t parts[MESSAGE_PARTS * CB_MAX_NUMBER_BYTES]; /* packed; the unused rest is not sent */
};

enum transfer { TRANSFER_DONE, TRANSFER_LATER, TRANSFER_CLOSED, TRANSFER_GARBAGE };

void message_set_parts(struct message *message, const cb_bytes parts[], size_t count);
cb_bytes message_part(const struct message *message, size_t index);
void message_wipe(struct message *message);

/* Neither blocks. */
enum transfer message_send(int fd, struct message *message);
enum transfer message_receive(int fd, struct message *message);

/* False if the path is empty or too long. */
bool socket_address(const char *path, struct sockaddr_un *address, cb_error *error);

/* These give a non-blocking socket, or -1 and errno. */
int socket_new(void);
int socket_connect(const struct sockaddr_un *address);

/* Asks a server for the flags of its hello, on a connection of its own. False, with errno, if none
 * answers in time. */
bool server_greet(const struct sockaddr_un *address, int patience_ms, uint32_t *flags);

/* Whether the other end belongs to this user, or to root. */
bool peer_is_trusted(int fd);

#endif
