/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Written by `make census-reference`; do not edit. Each pair is the mean number of function
 * returns and of indirect branches in one operation, on the census's zen3 CPU. A hand-over
 * includes its system calls, and what runs under schedule().
 */
KERNEL("5.10.0-32-cloud-amd64", .syscall = { 9, 1 }, .handover = { 150.5, 9 }, .schedule = { 49.5, 0.5 }, .fault = { 21, 0 })
KERNEL("6.1.0-59-cloud-amd64", .syscall = { 13, 0 }, .handover = { 153, 9 }, .schedule = { 47, 0.5 }, .fault = { 49, 0 })
KERNEL("6.12.122+deb12-cloud-amd64", .syscall = { 11, 0 }, .handover = { 156.5, 5.3 }, .schedule = { 56, 0.6 }, .fault = { 47, 0 })
KERNEL("6.12.122+deb12-rt-amd64", .syscall = { 11, 0 }, .handover = { 156.4, 5 }, .schedule = { 57.3, 0.5 }, .fault = { 43, 0 })
KERNEL("7.3.8+deb13-cloud-amd64", .syscall = { 9, 0 }, .handover = { 171.8, 8.9 }, .schedule = { 71.3, 3 }, .fault = { 39, 0 })
