# `cipherbed report` runs the launcher, which finds Python and the package by the links beside it.

PIP_BUILD += jinja2==3.1.6 markupsafe==3.0.4 msgspec==0.23.0 plotly==7.3.0
MYPY_PATHS += report/cipherbed_report

REPORT_LAUNCHER := $(BUILD)/libexec/cipherbed/report
TARGETS += $(REPORT_LAUNCHER)

$(REPORT_LAUNCHER): report/launcher.sh report/report.mk
	$(call step,COPY,$@) ln -sfnr $(VENV) $(@D)/venv && ln -sfnr report $(@D)/python && \
	    install -m 755 $< $@
