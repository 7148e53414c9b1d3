/* JSON Web Tokens signed with RS256, by which the holder of a private key proves who it is. */
#ifndef LKS_STORE_CLOUD_SIGNIN_ASSERTION_H
#define LKS_STORE_CLOUD_SIGNIN_ASSERTION_H

#include "store/cloud/signin/login.h"

/* Signs with the login's private key, in PEM. `header` and `claims` hold strings, and the times at
 * which the assertion starts and ends are added. */
lks_status assertion_sign(const login *self, login_run *run, http_fields header,
                          const http_fields *claims, const char **result, lks_error *error);

/* The SHA-1 of the first certificate in `pem`, as the header `x5t` has it. */
lks_status assertion_thumbprint(const char *pem, arena *memory, const char **result,
                                lks_error *error);

#endif
