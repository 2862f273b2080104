/* What a stream or a context of fake_hip.c points to.  */
#ifndef FAKE_HIP_H
#define FAKE_HIP_H

struct hip_device {
    int ordinal, streams, waits;
};

#endif
