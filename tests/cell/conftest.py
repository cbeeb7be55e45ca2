import sys

from support.library import ROOT

sys.path.insert(0, str(ROOT / "cell"))  # for the packages spuasm and kernels
