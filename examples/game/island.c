#include "game.h"

#include <chipmunk/chipmunk.h>
#include <lapse/lapse.h>

enum {
    SUBSTEPS = 3,
    MAX_CRATES = 256,
    COLUMNS = 12,
    WALLS = 4,
    DRUM_RADIUS = 160,
    CRATE_SIZE = 16
};

// Crates in a drum that never stops turning, so that they never come to rest.
struct island {
    cpSpace *space;
    cpBody *bodies[MAX_CRATES + 1];
    cpShape *shapes[MAX_CRATES + WALLS];
    int body_count, shape_count;
};

static cpBody *add_body(island *self, cpBody *body) {
    return self->bodies[self->body_count++] = cpSpaceAddBody(self->space, body);
}

static void add_shape(island *self, cpShape *shape) {
    cpShapeSetFriction(shape, 0.7);
    self->shapes[self->shape_count++] = cpSpaceAddShape(self->space, shape);
}

island *island_create(int crates) {
    LAPSE_SCOPE("build island");
    island *self = calloc(1, sizeof *self);
    if (!self) abort();
    self->space = cpSpaceNew();
    cpSpaceSetGravity(self->space, cpv(0, -300));

    cpBody *drum = add_body(self, cpBodyNewKinematic());
    cpBodySetAngularVelocity(drum, 0.6);
    cpVect corner = cpv(DRUM_RADIUS, DRUM_RADIUS);
    for (int wall = 0; wall < WALLS; wall++, corner = cpvperp(corner)) {
        add_shape(self, cpSegmentShapeNew(drum, corner, cpvperp(corner), 8));
    }
    for (int i = 0; i < crates && i < MAX_CRATES; i++) {
        const int column = i % COLUMNS - COLUMNS / 2, row = i / COLUMNS - COLUMNS / 2;
        cpBody *crate = add_body(self, cpBodyNew(1, cpMomentForBox(1, CRATE_SIZE, CRATE_SIZE)));
        cpBodySetPosition(crate, cpvmult(cpv(column, row), CRATE_SIZE + 1));
        add_shape(self, cpBoxShapeNew(crate, CRATE_SIZE, CRATE_SIZE, 0));
    }
    return self;
}

void island_destroy(island *self) {
    cpSpaceFree(self->space);
    for (int i = 0; i < self->shape_count; i++) cpShapeFree(self->shapes[i]);
    for (int i = 0; i < self->body_count; i++) cpBodyFree(self->bodies[i]);
    free(self);
}

void island_step(void *item) {
    LAPSE_SCOPE("step island");
    const island *self = item;
    for (int i = 0; i < SUBSTEPS; i++) {
        LAPSE_SCOPE("solve");
        cpSpaceStep(self->space, 1.0 / 60 / SUBSTEPS);
    }
}

static void count_shape(cpShape *shape, void *count) {
    *(int *)count += cpBodyGetType(cpShapeGetBody(shape)) == CP_BODY_TYPE_DYNAMIC;
}

int island_draw(island *self) {
    LAPSE_SCOPE("cull");
    int in_view = 0;
    cpSpaceBBQuery(self->space, cpBBNew(-DRUM_RADIUS, -DRUM_RADIUS, 0, DRUM_RADIUS),
                   CP_SHAPE_FILTER_ALL, count_shape, &in_view);
    return in_view;
}

// The walls come first.
void island_trace(const island *self, outline_fn *take, void *user) {
    for (int i = 0; i < self->shape_count; i++) {
        const cpShape *shape = self->shapes[i];
        const int count = i < WALLS ? 2 : MAX_CORNERS;
        point corners[MAX_CORNERS];
        for (int at = 0; at < count; at++) {
            const cpVect own = i >= WALLS ? cpPolyShapeGetVert(shape, at)
                               : at == 0  ? cpSegmentShapeGetA(shape)
                                          : cpSegmentShapeGetB(shape);
            const cpVect world = cpBodyLocalToWorld(cpShapeGetBody(shape), own);
            corners[at] = (point){(float)world.x, (float)world.y};
        }
        take(corners, count, user);
    }
}
