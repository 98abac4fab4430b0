"""`cupyx.scipy.special`. Its ufuncs have CuPy's loops, so most take no complex numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.special

from gpu_notebook.standins.for_cupy.over_scipy.tables import Table
from gpu_notebook.standins.for_cupy.routines import PUBLIC
from gpu_notebook.standins.for_cupy.ufunc import ufunc
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME
from gpu_notebook.standins.for_cupy.wrapping import lift

table = Table(scipy.special)

_BY_LOOPS = {
    "f->f d->d": "ellipk ellipkm1 entr erfcinv erfinv exp1 expi ndtri ndtri_exp",
    "f->f d->d F->F D->D": "dawsn erfi",
    "F->F D->D": "wofz",
    "e->d f->f d->d": "erf erfc erfcx expit log_expit log_ndtr logit ndtr",
    "e->d l->d L->d f->f d->d": "exp10 exp2",
    "e->d l->d L->d f->f d->d F->F D->D": "expm1",
    "l->d e->d f->f d->d": "gammaln",
    "l->d e->d f->f d->d F->F D->D": "digamma gamma loggamma rgamma",
    "l->d L->d e->d f->f d->d": """cbrt cosdg cosm1 cotdg gammasgn i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e
        sindg tandg y0 y1 zetac""",
    "l->d L->d e->d f->f d->d F->F D->D": "exprel",
    "l->d L->d e->d f->f F->F d->d D->D": "log1p",
    "f->ff d->dd F->FF D->DD": "shichi sici",
    "ff->f dd->d": """agm binom chdtr chdtrc chdtri ellipeinc ellipkinc expn gammainc gammaincc
        gammainccinv gammaincinv huber kl_div owens_t pdtr pdtrc poch pseudo_huber rel_entr tklmbda
        zeta""",
    "ff->ffff dd->dddd": "ellipj",
    "ee->f ff->f dd->d": "boxcox boxcox1p inv_boxcox inv_boxcox1p",
    "ee->d ll->d LL->d ff->f dd->d FF->F DD->D": "xlog1py xlogy",
    "ll->d LL->d ee->d ff->f dd->d": "beta betaln",
    "ld->d ff->f dd->d": "pdtri",
    "id->d dd->d": "yn",
    "fff->f ddd->d": """betainc betaincinv fdtr fdtrc fdtri gdtr gdtrc lpmv voigt_profile
        wright_bessel""",
    "fff->f dld->d ddd->d": "bdtr bdtrc bdtri",
    "lld->d fff->f ddd->d": "nbdtr nbdtrc nbdtri",
    "lll->d LLL->d eee->d fff->f ddd->d": "radian",
}


def _exprel(x: Any) -> Any:
    """`(exp(x) - 1) / x`. SciPy's takes no complex numbers."""
    return scipy.special.exprel(x) if x.dtype.kind != "c" else np.where(x, np.expm1(x) / x, 1)


for _loops, _names in _BY_LOOPS.items():
    for _name in _names.split():
        _function = _exprel if _name == "exprel" else getattr(scipy.special, _name)
        table.public[_name] = ufunc(_name, _loops.split(), _function, module=table.module)

table.public |= {"psi": table.public["digamma"], "sinc": BY_NAME["sinc"], "round": PUBLIC["round"]}
table.functions("log_softmax logsumexp softmax", "a b x")
table.functions("multigammaln")
table.refuse("btdtr btdtri poisson_binom_cdf sph_harm")  # SciPy has none of these.


@lift(operands="z k tol", module=table.module)
def lambertw(z: Any, k: Any = 0, tol: Any = 1e-08) -> Any:
    """The `w` of `w * exp(w) == z`, on branch `k`."""
    return scipy.special.lambertw(z, k, tol)


@lift(operands="n x", module=table.module)
def polygamma(n: Any, x: Any) -> Any:
    """The `n`th derivative of `digamma`."""
    return scipy.special.polygamma(n, x)


@lift(operands="n z", module=table.module)
def spherical_yn(n: Any, z: Any, derivative: bool = False) -> Any:
    """The spherical Bessel function of the second kind, of real numbers."""
    if np.iscomplexobj(z):
        raise NotImplementedError("CuPy's spherical_yn takes no complex numbers")
    return scipy.special.spherical_yn(n, np.asarray(z, float), derivative)


@lift(operands="n m theta phi", module=table.module)
def sph_harm_y(n: Any, m: Any, theta: Any, phi: Any, *, diff_n: int = 0) -> Any:
    """The spherical harmonic of degree `n` and order `m`."""
    if diff_n != 0:
        raise NotImplementedError("Derivatives not implemented.")
    return scipy.special.sph_harm_y(n, m, theta, phi)


table.public |= {each.__name__: each for each in (lambertw, polygamma, spherical_yn, sph_harm_y)}
