#include "context.h"

#include <EGL/eglext.h>
#include <stddef.h>

static bool create_on(context *self, EGLDeviceEXT device) {
    static const EGLint desktop[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3,
                                     EGL_NONE};
    static const EGLint embedded[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    self->display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
    if (!eglInitialize(self->display, NULL, NULL) ||
        !eglBindAPI(self->is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API))
        return false;
    self->handle = eglCreateContext(self->display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT,
                                    self->is_es ? embedded : desktop);
    return self->handle != EGL_NO_CONTEXT;
}

bool context_open(context *self, int number, bool is_es) {
    const PFNEGLQUERYDEVICESEXTPROC query_devices =
        (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT devices[16];
    EGLint count = 0;
    if (!query_devices || !query_devices(16, devices, &count)) return false;
    self->is_es = is_es;
    for (EGLint i = 0; i < count; i++) {
        if (!create_on(self, devices[i])) continue;
        if (number-- == 0) {
            context_make_current(self);
            return true;
        }
        context_close(self);
    }
    return false;
}

void context_make_current(const context *self) {
    eglBindAPI(self->is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    eglMakeCurrent(self->display, EGL_NO_SURFACE, EGL_NO_SURFACE, self->handle);
}

void context_close(context *self) {
    eglMakeCurrent(self->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(self->display, self->handle);
}
