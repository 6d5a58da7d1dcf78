#pragma once
#include <cstddef>

/* The descriptors that came with a message, which close with it. */
struct received_files {
    received_files() = default;
    received_files(const received_files &) = delete;
    ~received_files();
    /* False once the other end has closed. */
    bool receive(int socket, void *message, size_t size);
    int descriptors[2] = {-1, -1};
};

/* Answers requests until the socket closes. */
void serve(int socket);
