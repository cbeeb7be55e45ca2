"""Every study, by name."""

from . import aes_instructions, batch_rsa, cell_rsa, gpu_offload, ssl_impact

STUDIES = {
    module.STUDY.name: module.STUDY
    for module in (ssl_impact, aes_instructions, batch_rsa, cell_rsa, gpu_offload)
}
