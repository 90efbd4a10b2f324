/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * QEMU's interface for plugins, whose header distributions do not ship, and every difference
 * between its releases. QEMU_RELEASE is 702 for 7.2.
 */
#ifndef SPECTOLL_PLUGIN_API_H
#define SPECTOLL_PLUGIN_API_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CPUS 8
#define MAX_INSN_BYTES 15

struct qemu_plugin_tb;
struct qemu_plugin_insn;
typedef void on_execute(unsigned int cpu, void *data);
enum {
	NO_REGISTERS,
	READS_REGISTERS
};

void qemu_plugin_reset(uint64_t id, void (*done)(uint64_t id));
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
					   void (*call)(uint64_t id, struct qemu_plugin_tb *tb));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *tb, on_execute *call, int flags,
					  void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *insn, on_execute *call,
					    int flags, void *data);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *tb);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *tb);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *tb, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *insn);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *insn);
void *qemu_plugin_insn_haddr(const struct qemu_plugin_insn *insn);
#if QEMU_RELEASE >= 901
size_t qemu_plugin_insn_data(const struct qemu_plugin_insn *insn, void *bytes, size_t size);
#else
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *insn);
#endif
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

static inline size_t read_instruction(const struct qemu_plugin_insn *insn, uint8_t *bytes)
{
	size_t size = qemu_plugin_insn_size(insn);

	size = size < MAX_INSN_BYTES ? size : MAX_INSN_BYTES;
#if QEMU_RELEASE >= 901
	return qemu_plugin_insn_data(insn, bytes, size);
#else
	memcpy(bytes, qemu_plugin_insn_data(insn), size);
	return size;
#endif
}

#if QEMU_RELEASE >= 1000
/* GLib's GArray and GByteArray; QEMU is linked with it. */
struct glib_array {
	char *data;
	unsigned int length;
};

struct register_descriptor {
	void *handle;
	const char *name;
};

struct glib_array *g_byte_array_new(void);
unsigned int g_array_get_element_size(struct glib_array *array);
struct glib_array *qemu_plugin_get_registers(void);
void qemu_plugin_read_register(void *handle, struct glib_array *value);

static inline void *find_register(const char *name)
{
	struct glib_array *all = qemu_plugin_get_registers();

	for (size_t i = 0; i < all->length; i++) {
		const struct register_descriptor *each =
			(void *)(all->data + i * g_array_get_element_size(all));

		if (!strcmp(each->name, name))
			return each->handle;
	}
	abort();
}

/*
 * When one thread runs all the CPUs, QEMU 10 tells a callback which of them translated the code,
 * and not which one runs it. The kernel's GS base, in use or swapped out, tells them apart.
 */
static inline unsigned int running_cpu(unsigned int reported)
{
	static struct glib_array *value;
	static void *registers[2];
	static uint64_t known[MAX_CPUS];
	uint64_t bases[2], base;

	(void)reported;
	if (!value) {
		value = g_byte_array_new();
		registers[0] = find_register("gs_base");
		registers[1] = find_register("k_gs_base");
	}
	value->length = 0;
	qemu_plugin_read_register(registers[0], value);
	qemu_plugin_read_register(registers[1], value);
	if (value->length != sizeof(bases))
		abort();
	memcpy(bases, value->data, sizeof(bases));
	base = bases[0] > bases[1] ? bases[0] : bases[1];
	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!known[cpu] || known[cpu] == base) {
			known[cpu] = base;
			return cpu;
		}
	}
	abort();
}
#else
static inline unsigned int running_cpu(unsigned int reported)
{
	return reported;
}
#endif

#endif
