import shiftlearn as sl


@sl.register("shift")
def sparse(d, *, p=0.1):
    return sl.Product([p] * d)
