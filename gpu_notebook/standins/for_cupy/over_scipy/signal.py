"""`cupyx.scipy.signal` and its `windows`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import scipy.signal

from gpu_notebook.standins.for_cupy.over_scipy import filter_states
from gpu_notebook.standins.for_cupy.over_scipy.tables import Table
from gpu_notebook.standins.for_cupy.signatures import Function

table, windows = Table(scipy.signal, uses_fft=True), Table(scipy.signal.windows, uses_fft=True)
table.public["BadCoefficients"] = scipy.signal.BadCoefficients

# CuPy copies all of these functions' arguments from the host.
table.functions(
    """argrelextrema argrelmax argrelmin band_stop_obj bilinear bilinear_zpk bode butter buttord
    cheb1ord cheb2ord cheby1 cheby2 check_COLA check_NOLA chirp coherence cont2discrete
    correlation_lags csd czt czt_points dbode decimate deconvolve detrend dfreqresp dimpulse dlsim
    dstep ellip ellipord filtfilt find_peaks findfreqs freqresp freqs freqs_zpk freqz freqz_sos
    freqz_zpk gauss_spline gausspulse group_delay iirdesign iirfilter impulse invres invresz istft
    kaiser_atten kaiser_beta kaiserord lp2bp lp2bp_zpk lp2bs lp2bs_zpk lp2hp lp2hp_zpk lp2lp
    lp2lp_zpk lsim max_len_seq normalize peak_prominences peak_widths periodogram qspline1d resample
    resample_poly residue residuez savgol_filter sawtooth sos2tf sosfiltfilt square step stft tf2sos
    tf2zpk unit_impulse vectorstrength welch zoom_fft zpk2sos tf2ss"""
)
table.functions("abcd_normalize ss2tf ss2zpk")
table.functions(
    """cspline1d cspline1d_eval cspline2d fftconvolve hilbert medfilt medfilt2d oaconvolve
    order_filter qspline1d_eval qspline2d sos2zpk spectrogram spline_filter sweep_poly symiirorder2
    unique_roots upfirdn wiener zpk2ss zpk2tf""",
    "Iin a cj domain im in1 in2 input p signal sos volume x z",
)
table.add("lfilter", filter_states.lfilter, "b x")
for _name in "lfilter_zi", "lfiltic", "sosfilt", "sosfilt_zi":
    table.add(_name, getattr(filter_states, _name), "a b sos x y zi")
for _names, _parameters in {
    "buttap": "N",
    "cheb1ap": "N, rp",
    "cheb2ap": "N, rs",
    "ellipap": "N, rp, rs",
    "firls": "numtaps, bands, desired, weight=None, fs=2",
    "firwin": "numtaps, cutoff, width=None, window='hamming', pass_zero=True, scale=True, fs=2",
    "gammatone": "freq, ftype, order=None, numtaps=None, fs=None",
    "get_window": "window, Nx, fftbins=True",
    "hilbert2": "x, N=None",
    "iircomb": "w0, Q, ftype='notch', fs=2.0, *, pass_zero=False",
    "iirnotch iirpeak": "w0, Q, fs=2.0",
    "minimum_phase": "h, method='homomorphic', n_fft=None, half=True",
    "savgol_coeffs": "window_length, polyorder, deriv=0, delta=1.0, pos=None, use='conv'",
    "sosfreqz": "sos, worN=512, whole=False, fs=2 * pi",
}.items():
    table.functions(_names, parameters=_parameters)
table.refuse("cwt morlet morlet2 qmf ricker place_poles")  # SciPy has dropped all but the last.
table.classes("CZT ZoomFFT lti dlti TransferFunction ZerosPolesGain StateSpace")
for _system in (*scipy.signal.lti.__subclasses__(), *scipy.signal.dlti.__subclasses__()):
    table.derived(_system)  # Such as a TransferFunction that is also an lti.


@table.function("in1 in2")
def choose_conv_method(in1: Any, in2: Any, mode: str = "full") -> Any:
    """Whether "direct" or "fft" is faster, for vectors."""
    if in1.ndim != 1 or in2.ndim != 1:
        raise NotImplementedError(
            "Only 1d inputs are supported currently: for others, CuPy needs `method='direct'` or "
            "`method='fft'`"
        )
    return scipy.signal.choose_conv_method(in1, in2, mode)


def _choosing(function: Function) -> Function:
    @functools.wraps(function)
    def call(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Any:
        if method == "auto" and in1.ndim == in2.ndim > 1 and in1.size and in2.size:
            method = choose_conv_method(in1, in2, mode)
        return function(in1, in2, mode, method).astype(np.result_type(in1, in2), copy=False)

    return call


table.functions("convolve correlate", "in1 in2", through=_choosing)
table.functions("convolve2d correlate2d", "in1 in2")


@table.function()
def firwin2(
    numtaps: int,
    freq: Any,
    gain: Any,
    nfreqs: int | None = None,
    window: Any = "hamming",
    nyq: float | None = None,
    antisymmetric: bool = False,
    fs: float = 2.0,
) -> Any:
    """The FIR filter that has these gains at these frequencies. CuPy too ignores `nyq`."""
    options = {"nfreqs": nfreqs, "window": window, "antisymmetric": antisymmetric, "fs": fs}
    return scipy.signal.firwin2(numtaps, freq, gain, **options)


@table.function()
def lombscargle(
    x: Any, y: Any, freqs: Any, precenter: bool = False, normalize: bool = False
) -> Any:
    """The periodogram of samples at uneven times."""
    centered = np.subtract(y, np.mean(y)) if precenter else y
    return scipy.signal.lombscargle(x, centered, freqs, normalize=normalize)


@table.function("input hrow hcol")
def sepfir2d(input: Any, hrow: Any, hcol: Any) -> Any:
    """Convolve an image with a separable filter."""
    return scipy.signal.sepfir2d(input, hrow, hcol)


@table.function("input")
def symiirorder1(input: Any, c0: Any, z1: Any, precision: float = -1.0) -> Any:
    """A smoothing filter of two first-order sections, with mirrored edges."""
    return scipy.signal.symiirorder1(input, c0, z1, precision)


for _names, _parameters in {
    """barthann bartlett blackman blackmanharris bohman boxcar cosine flattop hamming hann lanczos
    nuttall parzen triang""": "M",
    "chebwin": "M, at",
    "exponential": "M, center=None, tau=1.0",
    "gaussian": "M, std",
    "general_cosine": "M, a",
    "general_gaussian": "M, p, sig",
    "general_hamming": "M, alpha",
    "kaiser kaiser_bessel_derived": "M, beta",
    "taylor": "M, nbar=4, sll=30, norm=True",
    "tukey": "M, alpha=0.5",
}.items():
    windows.functions(_names, parameters=f"{_parameters}, sym=True")
windows.public["get_window"] = table.public["get_window"]
