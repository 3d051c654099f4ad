// A libucp that wraps the real one.
#include <ucp/api/ucp.h>

#include "mock.h"

#define WRAP(result, name, parameters, ...) \
	result name parameters { return fails(#name) ? (result)(intptr_t)UCS_ERR_IO_ERROR : REAL(name)(__VA_ARGS__); }
#define PASS(result, name, parameters, ...) \
	result name parameters { return REAL(name)(__VA_ARGS__); }

WRAP(ucs_status_t, ucp_init_version, (unsigned major, unsigned minor, const ucp_params_t *p, const ucp_config_t *c, ucp_context_h *out),
     major, minor, p, c, out)
WRAP(ucs_status_t, ucp_worker_create, (ucp_context_h c, const ucp_worker_params_t *p, ucp_worker_h *out), c, p, out)
WRAP(ucs_status_t, ucp_worker_get_address, (ucp_worker_h w, ucp_address_t **out, size_t *length), w, out, length)
WRAP(ucs_status_t, ucp_ep_create, (ucp_worker_h w, const ucp_ep_params_t *p, ucp_ep_h *out), w, p, out)
WRAP(ucs_status_ptr_t, ucp_tag_send_nbx, (ucp_ep_h ep, const void *data, size_t length, ucp_tag_t tag, const ucp_request_param_t *p),
     ep, data, length, tag, p)
WRAP(ucs_status_ptr_t, ucp_tag_recv_nbx, (ucp_worker_h w, void *data, size_t length, ucp_tag_t tag, ucp_tag_t mask, const ucp_request_param_t *p),
     w, data, length, tag, mask, p)

PASS(void, ucp_cleanup, (ucp_context_h c), c)
PASS(void, ucp_worker_destroy, (ucp_worker_h w), w)
PASS(void, ucp_worker_release_address, (ucp_worker_h w, ucp_address_t *address), w, address)
PASS(unsigned, ucp_worker_progress, (ucp_worker_h w), w)
PASS(ucs_status_ptr_t, ucp_ep_close_nbx, (ucp_ep_h ep, const ucp_request_param_t *p), ep, p)
PASS(void, ucp_request_cancel, (ucp_worker_h w, void *request), w, request)
PASS(void, ucp_request_free, (void *request), request)
PASS(const char *, ucs_status_string, (ucs_status_t status), status)
