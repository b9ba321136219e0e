// A library that keeps OpenGL's functions in variables of the same names, as many do.

#include <EGL/egl.h>

void (*glCompileShader)(void), (*eglSwapBuffersWithDamageKHR)(void);
int load(void);

int load(void) {
    if (glCompileShader || eglSwapBuffersWithDamageKHR) return 1;
    glCompileShader = eglGetProcAddress("glCompileShader");
    eglSwapBuffersWithDamageKHR = glCompileShader;
    return glCompileShader ? 0 : 2;
}
