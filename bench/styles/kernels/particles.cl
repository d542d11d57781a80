// One step of particles that bounce in a unit box, stored as an array of structs.
typedef struct {
    float x, y, z;
    float vx, vy, vz;
    float mass;
    int bounces;
} Particle;

void advance(float *position, float *velocity, int *bounces, const float dt)
{
    *position += *velocity * dt;
    if (*position < 0.0f || *position > 1.0f) {
        *velocity = -*velocity;
        ++*bounces;
    }
}

__kernel void move_particles(__global const Particle *before, __global Particle *after,
                             const float dt, const int steps, const int n)
{
    const int i = get_global_id(0);
    if (i >= n)
        return;

    Particle p = before[i];
    for (int step = 0; step < steps; step++) {
        advance(&p.x, &p.vx, &p.bounces, dt);
        advance(&p.y, &p.vy, &p.bounces, dt);
        advance(&p.z, &p.vz, &p.bounces, dt);
    }
    after[i] = p;
}
