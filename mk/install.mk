# SPDX-License-Identifier: GPL-2.0-only
# Installing from source, and Debian and RPM packages.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
# DKMS looks nowhere else, whatever the prefix.
DKMSDIR ?= /usr/src/spectoll-$(VERSION)

INSTALLED = $(BINDIR)/spectoll $(MANDIR)/man1/spectoll.1 $(MANDIR)/man1/spectoll-lab.1 \
	$(COMPLETIONDIR)/spectoll
MODULE_SOURCES = $(shell cd kmod && find . -type f \( -name '*.[chS]' ! -name '*.mod.c' \
	-o -name Kbuild -o -name Makefile -o -name dkms.conf -o -name '*.sh' \))

.PHONY: install uninstall install-dkms deb rpm

$(O)/spectoll.1: packaging/spectoll.1.in packaging/make-man-page $(O)/spectoll
	packaging/make-man-page $(O)/spectoll <$< >$@

install: $(O)/spectoll $(O)/spectoll.1 ## Install the binary, man pages and bash completion (DESTDIR, PREFIX)
	install -D -m 755 $(O)/spectoll "$(DESTDIR)$(BINDIR)/spectoll"
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(O)/spectoll.1 packaging/spectoll-lab.1
	install -D -m 644 packaging/spectoll.bash "$(DESTDIR)$(COMPLETIONDIR)/spectoll"

uninstall: ## Remove what install put in place
	rm -f $(patsubst %,"$(DESTDIR)%",$(INSTALLED))

install-dkms: ## Hand the module's source to DKMS, which builds it for each kernel
	@for file in $(MODULE_SOURCES); do \
		install -D -m "$$(stat -c %a kmod/$$file)" kmod/$$file "$(DESTDIR)$(DKMSDIR)/$$file" || exit; \
	done
	$(if $(DESTDIR),,dkms install spectoll/$(VERSION) $(if $(KVER),-k $(KVER)))

PACKAGED = LICENSE Makefile README.md docs examples kmod mk packaging scripts user
# A package's build takes none of this one's settings.
AFRESH = env -u MAKEFLAGS -u MAKELEVEL -u O
DEB_TREE = $(O)/deb/spectoll-$(VERSION)

deb: ## Build the spectoll and spectoll-dkms packages in build/deb
	@$(INSTALL_PACKAGES) scripts/packages.txt packaging/packages.txt
	rm -rf $(O)/deb
	mkdir -p $(DEB_TREE)
	cp -a $(PACKAGED) packaging/debian $(DEB_TREE)
	cd $(DEB_TREE) && $(AFRESH) dpkg-buildpackage --build=binary --no-sign
	rm -rf $(DEB_TREE)
	@ls $(O)/deb/*.deb

RPM_TOP = $(abspath $(O))/rpm

# --nodeps, because on Debian rpm's database knows of no installed package.
rpm: ## Build the spectoll and spectoll-dkms RPMs in build/rpm
	@$(INSTALL_PACKAGES) scripts/packages.txt scripts/packages-bpf.txt packaging/packages-rpm.txt
	rm -rf $(RPM_TOP)
	mkdir -p $(RPM_TOP)/SOURCES
	tar -czf $(RPM_TOP)/SOURCES/spectoll-$(VERSION).tar.gz --exclude='*.o' --exclude='*.ko' \
		--transform='s,^,spectoll-$(VERSION)/,S' $(PACKAGED)
	$(AFRESH) rpmbuild -ba --nodeps --define '_topdir $(RPM_TOP)' packaging/spectoll.spec
	mv $(RPM_TOP)/RPMS/*/*.rpm $(RPM_TOP)/SRPMS/*.rpm $(RPM_TOP)
	rm -rf $(RPM_TOP)/*/
	@ls $(O)/rpm/*.rpm
