// Getting the Vulkan layer and the OpenGL preload into a command, through its environment.

#ifndef LP_INJECT_H
#define LP_INJECT_H

/// Changes this process's environment, for its children. Says so if they will not get them.
void lp_inject_into_children(void);

#endif
