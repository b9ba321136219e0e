#version 450

layout(location = 0) in vec2 place;
layout(location = 0) out vec4 colour;
layout(push_constant) uniform constants { float time; };

void main() {
    vec2 z = place * vec2(1.6, 1.2), c = vec2(-0.8, 0.156) + 0.01 * vec2(cos(time), sin(time));
    float inside = 0.0;
    for (int i = 0; i < 96; i++) {
        z = clamp(vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c, -4.0, 4.0);
        inside += step(dot(z, z), 4.0) / 96.0;
    }
    colour = vec4(inside, inside * inside, sqrt(inside), 0.9);
}
