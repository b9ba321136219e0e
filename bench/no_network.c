// Linked into the peers' probes, on top of the empty network namespace that they run in. Both
// peers listen on every interface, and Tracy also broadcasts.

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.

int bind(int file, const struct sockaddr *address, socklen_t length) {
    union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } local = {0};
    memcpy(&local, address, length < sizeof local ? length : sizeof local);
    if (address->sa_family == AF_INET) local.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (address->sa_family == AF_INET6) local.v6.sin6_addr = in6addr_loopback;
    return (int)syscall(SYS_bind, file, &local, length);
}

ssize_t sendto(int file, const void *bytes, size_t count, int flags, const struct sockaddr *to,
               socklen_t length) {
    (void)file, (void)bytes, (void)flags, (void)to, (void)length;
    return (ssize_t)count;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
