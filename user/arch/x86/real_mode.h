/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM guests of a few bytes, which do nothing but exit. */
#ifndef SPECTOLL_ARCH_X86_REAL_MODE_H
#define SPECTOLL_ARCH_X86_REAL_MODE_H

#include <stdint.h>

#define REAL_MODE_PROGRAM_BYTES 32
#define REAL_MODE_COUNT_ADDRESS 0x800

/* These repeat as often as the word at REAL_MODE_COUNT_ADDRESS says, halt, and start again. */
extern const uint8_t real_mode_cpuid[REAL_MODE_PROGRAM_BYTES];
extern const uint8_t real_mode_nop[REAL_MODE_PROGRAM_BYTES];
/* This writes to a port for ever. */
extern const uint8_t real_mode_out[REAL_MODE_PROGRAM_BYTES];

/* Each returns nonzero, with errno set, on failure. */
int real_mode_prepare_vm(int vm_fd);
int real_mode_start_at_zero(int vcpu_fd);

#endif
