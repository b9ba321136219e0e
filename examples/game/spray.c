#include "game.h"

#include <lapse/lapse.h>
#include <math.h>

enum { DROPS = 50000 };

typedef struct drop {
    float x, y, age;
} drop;

static drop drops[DROPS];

// Fifty thousand ordinary scopes a frame would cost more than the work, and flood the ring.
static void move(drop *self, float seed) {
    LAPSE_SCOPE_HOT("move drop");
    self->age = self->age < 2 ? self->age + 1.0F / 60 : 0;
    self->x = 40 * self->age * cosf(seed) + sinf(seed + 9 * self->age);
    self->y = 60 * self->age * fabsf(sinf(seed)) - 30 * self->age * self->age;
}

int spray_update(void) {
    LAPSE_SCOPE("spray");
    int in_view = 0;
    for (int i = 0; i < DROPS; i++) {
        move(&drops[i], (float)i / 1000);
        in_view += drops[i].y > 0 && drops[i].x > 0;
    }
    return in_view;
}
