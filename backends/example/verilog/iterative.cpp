// Drives the ports of iterative.sv. It needs no #include: cipherbed compiles it.

const cb_op operations[] = {CB_OP(CB_AES_ECB_ENC, 128)};

void reset(Core &core) {
    core.start = 0;
    core.reset = 1;
    tick(core);
    core.reset = 0;
}

void load_key(Core &core, cb_op /*op*/, const uint8_t *key) {
    put(core.key, key);
}

void run(Core &core, cb_op /*op*/, cb_task &job) {
    for (uint64_t at = 0; at < job.len; at += 16) {
        put(core.plaintext, job.in + at);
        core.start = 1;
        tick(core);
        core.start = 0;
        while (!core.done) {
            tick(core);
        }
        get(job.out + at, core.ciphertext);
    }
}
