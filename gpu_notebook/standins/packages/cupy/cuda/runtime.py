"""CUDA's runtime."""

from gpu_notebook.standins.for_cupy.cuda.errors import refusing as _refusing
from gpu_notebook.standins.for_cupy.cuda.runtime import NAMES as _NAMES

globals().update(_NAMES)

__getattr__ = _refusing(
    __name__,
    "createSurfaceObject createTextureObject deviceGetDefaultMemPool "
    "deviceGetMemPool deviceSetMemPool freeArray graphInstantiate graphLaunch "
    "hostRegister hostUnregister ipcCloseMemHandle ipcGetEventHandle ipcGetMemHandle "
    "ipcOpenEventHandle ipcOpenMemHandle launchHostFunc malloc3DArray mallocArray "
    "mallocFromPoolAsync memPoolCreate memPoolGetAttribute memPoolSetAttribute memPoolTrimTo "
    "memcpy2DFromArray memcpy2DToArray memcpy3D streamAddCallback streamBeginCapture "
    "streamEndCapture streamIsCapturing",
)
