/* Preloaded into Orthanc, which before 1.12 has no setting for the address that it listens on. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netinet/in.h>

int bind(int socket, __CONST_SOCKADDR_ARG wanted, socklen_t length) {
    int (*real)(int, const void *, socklen_t) = dlsym(RTLD_NEXT, "bind");
    if (wanted.__sockaddr__->sa_family != AF_INET) return real(socket, wanted.__sockaddr__, length);
    struct sockaddr_in local = *wanted.__sockaddr_in__;
    local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return real(socket, &local, length);
}
