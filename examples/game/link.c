#include "game.h"

#include <unistd.h>

static struct {
    int pipe[2];
    double packets_sent, packets_received, bytes_sent, bytes_received;
    double round_trip_ms;
} echo = {.pipe = {-1, -1}};

bool link_open(void) {
    return pipe(echo.pipe) == 0;
}

void link_exchange(const void *packet, size_t bytes) {
    LAPSE_SCOPE("network");
    char reply[256];
    const int64_t start = lapse_now();
    const ssize_t sent = write(echo.pipe[1], packet, bytes);
    if (sent <= 0) return;
    echo.packets_sent++;
    echo.bytes_sent += (double)sent;
    const ssize_t received = read(echo.pipe[0], reply, sizeof reply);
    if (received <= 0) return;
    echo.packets_received++;
    echo.bytes_received += (double)received;
    echo.round_trip_ms = (double)(lapse_now() - start) / 1e6;
}

void link_close(void) {
    close(echo.pipe[0]);
    close(echo.pipe[1]);
}

// Nothing is ever resent or reordered here, and that is not measured: so there are no such keys.
void link_count(lapse_group_writer *out, void *unused) {
    (void)unused;
    lapse_group_put(out, "packetsTx", echo.packets_sent);
    lapse_group_put(out, "packetsRx", echo.packets_received);
    lapse_group_put(out, "bytesTx", echo.bytes_sent);
    lapse_group_put(out, "bytesRx", echo.bytes_received);
    if (echo.packets_received > 0) lapse_group_put(out, "rtt", echo.round_trip_ms);
}
