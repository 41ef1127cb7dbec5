/* The HTTP server of mmprof view. It listens on loopback, and answers only GET requests that name
 * this machine as their host and have a secret in their path. */
#ifndef TOOLS_MMPROF_VIEW_SERVER_H
#define TOOLS_MMPROF_VIEW_SERVER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum http_status {
    STATUS_OK = 200,
    STATUS_SEE_OTHER = 303,
    STATUS_BAD_REQUEST = 400,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_CONFLICT = 409,
    STATUS_UNPROCESSABLE = 422,
};

struct response {
    enum http_status status;
    const char *type; /* of the body; plain text by default */
    GString *body;
};

/* `name` is the path after the secret, and `parameters` are those of the query. */
typedef void request_handler(void *context, const char *name, GHashTable *parameters,
                             struct response *response);

struct server;

/* Port 0 is any that is free. */
struct server *server_create(uint16_t port, request_handler *handler, void *context,
                             GError **error);
void server_destroy(struct server *server);

const char *server_address(const struct server *server);
/* An address that leads to the other one, once. It is for a browser's command line, which every
 * user of the machine can read. */
const char *server_ticket(const struct server *server);

/* Serves until SIGINT or SIGTERM. */
void server_run(struct server *server);

#endif
