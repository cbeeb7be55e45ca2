BACKENDS += opencl
APT_BUILD += ocl-icd-opencl-dev pocl-opencl-icd
opencl_SOURCES := backends/opencl/backend.c $(GPU_SHARED_SOURCES) $(OPENCL_HOST_SOURCES)

# A driver's threads outlive the backend, so the loader must stay.
opencl_LIBS := -lOpenCL -pthread -Wl,-z,nodelete
opencl_MISSING := $(if $(call has_header,gpu/opencl/api.h,-I.),,the OpenCL headers are not installed)
opencl_FIX := install ocl-icd-opencl-dev, then run make
