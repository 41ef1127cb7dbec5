#include "tools/mmprof/view/server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>

#include "decoder/base/error.h"

enum {
    SECRET_BYTES = 16,
    PATH_SIZE = 2 * SECRET_BYTES + 3, /* with two slashes and a NUL */
    HEADER_LIMIT = 64 * 1024,
};

struct server {
    struct event_base *base;
    struct evhttp *http;
    struct event *signals[2];
    request_handler *handler;
    void *context;
    char path[PATH_SIZE];
    char ticket_path[PATH_SIZE];
    bool is_ticket_used;
    char *address;
    char *ticket;
};

static bool make_secret_path(char *path, GError **error)
{
    uint8_t bytes[SECRET_BYTES];
    if (getentropy(bytes, sizeof bytes) != 0)
        return FAIL_WITH_ERRNO(error, "make", "a secret address");
    *path++ = '/';
    for (size_t i = 0; i < sizeof bytes; i++)
        path += g_snprintf(path, sizeof "ff/", "%02x/", bytes[i]) - 1;
    return true;
}

/* Takes the same time wherever the two differ. */
static bool starts_with_secret(const char *path, const char *secret)
{
    if (strlen(path) < PATH_SIZE - 1)
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < PATH_SIZE - 1; i++)
        difference |= (unsigned char)(path[i] ^ secret[i]);
    return !difference;
}

/* A site whose name resolves to loopback sends its own name. Any port will do, for ssh -L. */
static bool names_this_machine(const char *host)
{
    return host && g_regex_match_simple("^(127\\.0\\.0\\.1|localhost|\\[::1\\])(:[0-9]+)?$", host,
                                        G_REGEX_CASELESS, 0);
}

static void refuse(struct response *response, enum http_status status, const char *why)
{
    response->status = status;
    g_string_assign(response->body, why);
}

static void route(struct server *server, struct evhttp_request *request, struct response *response)
{
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(uri) ? evhttp_uri_get_path(uri) : "";
    const char *query = evhttp_uri_get_query(uri) ? evhttp_uri_get_query(uri) : "";
    if (!names_this_machine(
            evhttp_find_header(evhttp_request_get_input_headers(request), "Host"))) {
        refuse(response, STATUS_FORBIDDEN, "mmprof view answers only at localhost or 127.0.0.1.");
    } else if (!server->is_ticket_used && starts_with_secret(path, server->ticket_path)) {
        server->is_ticket_used = true;
        response->status = STATUS_SEE_OTHER;
        evhttp_add_header(evhttp_request_get_output_headers(request), "Location", server->path);
    } else if (!starts_with_secret(path, server->path)) {
        refuse(response, STATUS_NOT_FOUND, "Use the address that mmprof view printed.");
    } else {
        g_autoptr(GHashTable) parameters =
            g_uri_parse_params(query, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
        if (parameters)
            server->handler(server->context, path + PATH_SIZE - 1, parameters, response);
        else
            refuse(response, STATUS_BAD_REQUEST, "The query is malformed.");
    }
}

static void respond(struct evhttp_request *request, void *server)
{
    g_autoptr(GString) body = g_string_new(NULL);
    struct response response = {STATUS_OK, "text/plain; charset=utf-8", body};
    route(server, request, &response);
    const char *const headers[][2] = {
        {"Content-Type", response.type},
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", "frame-ancestors 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        evhttp_add_header(evhttp_request_get_output_headers(request), headers[i][0], headers[i][1]);
    evbuffer_add(evhttp_request_get_output_buffer(request), body->str, body->len);
    evhttp_send_reply(request, (int)response.status, NULL, NULL);
}

static void stop(evutil_socket_t signal_number G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *base)
{
    event_base_loopbreak(base);
}

static bool listen_on_loopback(struct server *server, uint16_t port, GError **error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    struct evconnlistener *listener = evconnlistener_new_bind(
        server->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        -1, (struct sockaddr *)&address, (int)size);
    if (!listener || !evhttp_bind_listener(server->http, listener) ||
        getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &size) != 0) {
        const int cause = errno;
        return FAIL(error, cause, "cannot listen on 127.0.0.1:%u: %s; %s", port, g_strerror(cause),
                    port ? "choose another --port" : "mmprof report writes the page to a file");
    }
    port = ntohs(address.sin_port);
    server->address = g_strdup_printf("http://127.0.0.1:%u%s", port, server->path);
    server->ticket = g_strdup_printf("http://127.0.0.1:%u%s", port, server->ticket_path);
    return true;
}

static bool start(struct server *server, uint16_t port, GError **error)
{
    server->base = event_base_new();
    server->http = server->base ? evhttp_new(server->base) : NULL;
    if (!server->http)
        return FAIL_WITH_ERRNO(error, "start", "the HTTP server");
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(server->http, HEADER_LIMIT);
    evhttp_set_max_body_size(server->http, 0);
    evhttp_set_gencb(server->http, respond, server);
    static const int stoppers[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < G_N_ELEMENTS(stoppers); i++) {
        server->signals[i] = evsignal_new(server->base, stoppers[i], stop, server->base);
        if (!server->signals[i] || evsignal_add(server->signals[i], NULL) != 0)
            return FAIL_WITH_ERRNO(error, "start", "the HTTP server");
    }
    return make_secret_path(server->path, error) && make_secret_path(server->ticket_path, error) &&
           listen_on_loopback(server, port, error);
}

struct server *server_create(uint16_t port, request_handler *handler, void *context, GError **error)
{
    struct server *server = g_new0(struct server, 1);
    server->handler = handler;
    server->context = context;
    if (start(server, port, error))
        return server;
    server_destroy(server);
    return NULL;
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(server->signals); i++)
        g_clear_pointer(&server->signals[i], event_free);
    g_clear_pointer(&server->http, evhttp_free);
    g_clear_pointer(&server->base, event_base_free);
    g_free(server->address);
    g_free(server->ticket);
    g_free(server);
}

const char *server_address(const struct server *server)
{
    return server->address;
}

const char *server_ticket(const struct server *server)
{
    return server->ticket;
}

void server_run(struct server *server)
{
    event_base_dispatch(server->base);
}
