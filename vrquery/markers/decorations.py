"""What instruments and programs write around a marker's name: metals, dyes, compartments."""

import re
from typing import NamedTuple


class Decoration(NamedTuple):
    """A kind of text to remove from a name. `tag` is what its presence says of the channel."""

    tag: str
    pattern: re.Pattern[str]


def words(*alternatives: str) -> re.Pattern[str]:
    """Matches any alternative as a whole word, in any case. An underscore parts words."""
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(alternatives)})(?![^\W_])", re.IGNORECASE)


_ISOTOPES = {
    "Ar": (78, 80), "Y": (89, 89), "Mo": (92, 100), "Ru": (96, 104), "Rh": (103, 103),
    "Pd": (102, 110), "Ag": (107, 109), "In": (113, 115), "Sn": (112, 124), "Sb": (121, 123),
    "Te": (120, 130), "I": (127, 127), "Xe": (124, 136), "Cs": (133, 133), "Ba": (130, 138),
    "La": (138, 139), "Ce": (136, 142), "Pr": (141, 141), "Nd": (142, 150), "Pm": (145, 147),
    "Sm": (144, 154), "Eu": (151, 153), "Gd": (152, 160), "Tb": (159, 159), "Dy": (156, 164),
    "Ho": (165, 165), "Er": (162, 170), "Tm": (169, 169), "Yb": (168, 176), "Lu": (175, 176),
    "Hf": (174, 180), "Ta": (180, 181), "W": (180, 186), "Re": (185, 187), "Os": (184, 192),
    "Ir": (191, 193), "Pt": (190, 198), "Au": (197, 197), "Hg": (196, 204), "Pb": (204, 208),
    "Bi": (209, 209),
}  # fmt: skip
_CADMIUM_MASS = r"(?:10[68]|11[0-46])"
# CD112 is a marker and Cd112 is cadmium, so here alone the letter case decides.
CADMIUM = re.compile(f"(?-i:Cd){_CADMIUM_MASS}")
_MASS = r"(?:89|1\d\d|209)"
_WAVELENGTH = r"[3-8]\d\d"
_GAP = r"[-_. ]?"


def _metal_pattern() -> str:
    forms = []
    for element, (lightest, heaviest) in _ISOTOPES.items():
        mass = f"(?:{'|'.join(map(str, range(lightest, heaviest + 1)))})"
        forms += [f"{element}-?{mass}", f"{mass}_?{element}"]
    forms += [
        CADMIUM.pattern,
        rf"Cd{_CADMIUM_MASS}(?=\)?D[id])",
        f"{_CADMIUM_MASS}_?Cd",
    ]
    return rf"(?:{'|'.join(forms)})(?:\)?D[id])?"


_METAL = _metal_pattern()
_DYE_FAMILY = (
    rf"(?:Alexa(?:{_GAP}Fluor)?|Alx|Ax|AF|A|BUV|BV|BB|BYG|RB|RY|RR|CF|SB[A-Z]{{0,2}}|QD"
    rf"|Q{_GAP}dot|e{_GAP}Fluor|eF|e|iFluor|Dazzle|Fire|Vio(?:{_GAP}Bright)?|Opal|Atto|DyLight|DL"
    rf"|(?:Super|Star){_GAP}Bright(?:{_GAP}[A-Z]+)?|Brilliant{_GAP}[A-Z]+|Horizon{_GAP}V"
    rf"|(?:Spark|Nova{_GAP}Fluor|cFluor|Real|Kiravia){_GAP}[A-Z]*|redFluor|violetFluor)"
)
_REPORTER = r"E?[GYCB]FP|m?RFP|tdTomato|mCherry|DsRed|ZsGreen"
DYE = (
    rf"{_DYE_FAMILY}{_GAP}{_WAVELENGTH}|FITC|TRITC|R?PE|APC|Per[A-Z]?CP|ECD|RD1|Dazzle|AmCyan"
    rf"|Cy(?:anine)?{_GAP}[2357](?:[-_.]?5)?|PC[57](?:\.5)?|Pac(?:ific)?{_GAP}(?:Blue?|Orange|Green)"
    rf"|T(?:e?x|exas){_GAP}Re?d|(?<=PE.)TR|(?<=APC.)H7|(?<=APC)H7|Vio{_GAP}(?:Blue|Green|Bright)"
    rf"|Krome{_GAP}Orange|KrO|PacB|PacO|Q{_GAP}dot|Cascade{_GAP}Blue|biotin|streptavidin|{_REPORTER}"
)
_FILTER = rf"(?:{_WAVELENGTH}[-_ ])?{_WAVELENGTH}[/_.]\d\d(?:@{_WAVELENGTH}(?:/[A-Z])?)?"
_COLOR = r"(?:Blue|Violet|Red|Green|Yellow|Orange|UV)"
_DETECTOR = (
    rf"FL{_GAP}(?:\d+(?: {_COLOR})?|{_COLOR})|(?:{_WAVELENGTH}/)?{_WAVELENGTH} ?nm|{_WAVELENGTH}LP"
    rf"|PMT{_GAP}\d+|(?:UV|YG|[VBGRU]){_GAP}{_WAVELENGTH}(?:[/_]\d\d|-C)?"
    rf"|(?:(?:UV|YG|[VBYRG]L?){_GAP})?{_FILTER}|(?:UV|YG|[VBYR]L)\d\d?"
    rf"|(?:[VBYR]\d\d?|Y{_WAVELENGTH})(?=-[AHW]$)"
    rf"|{_COLOR} [A-H](?: {_FILTER})?"
)
_PULSE = r"(?:[-_. ]+(?:[AHW]|Area|Height|Width|(?:Lin|Log)[AHW]?|INT|PEAK|TOF))*"
_SPECIES = r"(?:human|mouse|rat|hu|ms|mu)"

# In order of removal. A name is looked up again after each, so `mast cell tryptase` keeps its cell.
DECORATIONS = (
    Decoration("", re.compile(r"\(v\d*\)|\(\(\d+\)\)", re.IGNORECASE)),
    Decoration("transformed", words("a(?:rc)?sinh", "logicle", "biexp", "transformed")),
    Decoration("compensated", re.compile(r"^(?:FJ)?Comp[-_. ]|^<(?=.*>)|>", re.IGNORECASE)),
    Decoration("cycle", re.compile(r":?Cyc(?:le)?_?\d+_ch_?\d+", re.IGNORECASE)),
    Decoration(
        "oligo",
        words(
            rf"(?<=\|).*pAbO|Total{_GAP}Seq{_GAP}[A-D]?(?:\d{{4}})?|ADT|PROT|AbSeq|CITE|AHS\d+",
            r"[A-D]\d{4}(?=[-_ ]anti)",
        ),
    ),
    Decoration("cut", re.compile(rf"^\d{{3,}}(?={_METAL})")),
    Decoration("metal", words(rf"{_METAL}|{_MASS}(?=\({_METAL})")),
    Decoration(
        "",
        words(
            rf"anti(?:[-_. ]{_SPECIES}(?:[/_.]{_SPECIES})*)?|^{_SPECIES}+(?=[-_. ])",
            r"antibody|protein$|clone[-_ :]+\S+",
        ),
    ),
    Decoration("dye", words(rf"(?:{_DETECTOR}|(?:{DYE})+){_PULSE}")),
    Decoration(
        "statistic",
        words(
            rf"std(?:{_GAP}dev)?|SD|variance|range|(?:min|max|integrated|std)(?:intensity)?",
            r"sum|(?<=.)total(?=\s*(?:\(|$))",
        ),
    ),
    Decoration("median", words(r"median(?:intensity)?")),
    Decoration(
        "mean", words(r"mean(?:intensity)?|average|intensity|MFI|\(Normalized Counts[^)]*\)")
    ),
    Decoration("whole cell", words(rf"(?:entire|whole){_GAP}cell|cell(?:Ring)?(?:Mask)?")),
    Decoration(
        "compartment",
        words(r"(?:nucle(?:us|i|ar)|nuc|cyto(?:plasm(?:ic)?)?|membrane)(?:Ring)?(?:Mask)?"),
    ),
    Decoration("wavelength", re.compile(rf"[-_. ]{_WAVELENGTH}[\W_]*$")),
    Decoration("mass", re.compile(rf"[-_. ]{_MASS}[\W_]*$|^[\W_]*{_MASS}(?:[-_. ]|$)")),
    Decoration("", re.compile(r"[-_. ][AHW][\W_]*$")),
)
