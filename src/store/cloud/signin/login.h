/* Signing in. A *login* is one way to get credentials, such as a role or a helper program. Opening
 * a store chooses it from the options, the environment and the user's files, as the vendor's own
 * tools would, but contacts nothing and runs nothing. The keyring *fetches* from it later, and
 * again whenever the credentials near their expiry. A login that fails is an error: the next one in
 * the vendor's order would be another identity. */
#ifndef LKS_STORE_CLOUD_SIGNIN_LOGIN_H
#define LKS_STORE_CLOUD_SIGNIN_LOGIN_H

#include "base/os_program.h"
#include "store/cloud/config.h"
#include "text/json.h"

/* One fetch, on the keyring's thread. */
typedef struct login_run {
    const remote_config *config;
    const atomic_bool *is_stopped;
    arena memory;
} login_run;

typedef lks_status (*login_fetcher)(const login *self, login_run *run, lks_credentials *result,
                                    lks_error *error);

/* It lives in the store's options, and does not change. */
struct login {
    const char *identity; /* who, and from where, for messages: no secret */
    const char *advice;   /* what to try when fetching fails */
    login_fetcher fetch;  /* NULL if the credentials are among the options */

    /* What `fetch` needs of these. */
    const char *url;
    bool is_of_machine; /* the URL is the machine's own metadata service: no proxy can reach it */
    http_fields headers, form;
    const char *token_file; /* read at each fetch, since platforms replace it */
    const char *private_key, *key_password, *key_name, *subject; /* to sign an assertion */
    const char *fixed[3];                                        /* an AWS key, secret and token */
    const login *source; /* whose credentials an AWS role is assumed with */
    const char *region;
    os_program program;
};

/* Each leaves `*result` NULL if the user has set up nothing, and otherwise completes `options`. */
lks_status azure_login_choose(option_set *options, const char *storage_host, const login **result,
                              lks_error *error);
lks_status google_login_choose(option_set *options, bool is_emulated, const login **result,
                               lks_error *error);

/* Whether the options themselves name a way to sign in to Azure. */
bool azure_login_is_named(const option_set *options);

/* Choosing */

/* `identity` may be NULL, for want of memory. */
lks_status login_new(option_set *options, login_fetcher fetch, const char *identity,
                     const char *advice, login **result, lks_error *error);

/* Sets the URL to `base`, where a bare host name means HTTPS, followed by `path`. */
lks_status login_set_url(login *self, option_set *options, const char *base, const char *path,
                         lks_error *error);

/* `words` end in NULL, and must live as long as the login. */
lks_status login_set_program(login *self, option_set *options, const char *const *words,
                             lks_error *error);

/* Whether the machine's own identity is asked for: by the option, or else by the environment, where
 * the vendor's settings say `by_vendor`. */
lks_status login_wants_instance(option_set *options, bool by_vendor, bool *result,
                                lks_error *error);

/* A copy of an environment variable. NULL if it is unset or empty, or memory is short: that is then
 * noted in `options`, and fails the opening. */
const char *login_variable(option_set *options, const char *name);

/* The path in `variable`, or else `usual` below the home folder, or NULL. `~` is expanded. */
const char *login_path(option_set *options, const char *variable, const char *usual);

/* A small file's text, less any byte order mark. LKS_ERROR_NOT_FOUND if it cannot be opened. */
lks_status login_read_file(const char *path, arena *memory, char **text, lks_error *error);

/* No message quotes the text. LKS_ERROR_CORRUPT unless it is an object. */
lks_status login_parse_json(const char *text, arena *memory, const json **result, lks_error *error);

/* A member that is a string or a number, or NULL. */
const char *login_json_text(const json *object, const char *key, arena *memory);

/* Fetching */

/* Fetches, and on failure says as whom and what to try. */
lks_status login_fetch(const login *self, login_run *run, lks_credentials *result,
                       lks_error *error);

/* Sends `request` to its URL, following no redirect, and gives the body of a success. */
lks_status login_send(const login *self, login_run *run, const http_request *request,
                      const char **body, lks_error *error);

/* A GET of the login's URL with its headers or, with `form`, a POST. */
lks_status login_prepare(const login *self, login_run *run, const http_fields *form,
                         http_request *request, lks_error *error);

/* Sends that, and takes an OAuth token from the reply. */
lks_status login_request_token(const login *self, login_run *run, const http_fields *form,
                               lks_credentials *result, lks_error *error);

/* A fetcher that does so with the login's own form, if it has one. */
lks_status login_fetch_token(const login *self, login_run *run, lks_credentials *result,
                             lks_error *error);

lks_status login_read_token_file(const login *self, login_run *run, const char **token,
                                 lks_error *error);
lks_status login_run_program(const login *self, login_run *run, char **output, lks_error *error);

/* Notes an expiry in Unix seconds. */
void login_expire_at(lks_credentials *credentials, double seconds);

#endif
