#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D scene;
layout(binding = 1) buffer picture { uint pixels[]; };

void main() {
    ivec2 size = textureSize(scene, 0), at = ivec2(gl_GlobalInvocationID.xy);
    vec3 glow = vec3(0);
    for (int i = 0; i < 9; i++)
        glow += texelFetch(scene, clamp(at + 3 * ivec2(i % 3 - 1, i / 3 - 1), ivec2(0), size - 1), 0).rgb;
    pixels[at.y * size.x + at.x] = packUnorm4x8(vec4(texelFetch(scene, at, 0).rgb + glow / 27.0, 1));
}
