"""Words that show a channel to be something other than an antibody, and what it is instead."""

from vrquery.markers.decorations import words

VIABILITY = "viability"
DUMP = "dump channel"

# These hold even when the name also has a marker in it, as in `IgG1 control` or `CD8 positive`.
OVERRULING = {
    "isotype or secondary control": words(
        r"iso(?:type)?(?:ctrl)?|control|ctrl|secondary",
        r"(?:mouse|rat|hamster|rabbit|goat|donkey)[\W_]*(?:Ig[GM]\w*|anti)",
        r"(?-i:[mr])IgG\w*",
    ),
    "barcode": words(r"BC[-_ ]?\d*|barcod\w+|MCB\d*|hash(?:tag)?\d*|HTO[-_]?\w*|CMO\d+"),
    "derived value": words(
        r"positive|positivity|classification|class(?![\W_]*[I12])|phenotype|gated?|call|ratio",
        r"score|sim|similarity|dist|distance|prob|probability|density|percent|completeness",
        r"(?:meta)?clusters?\d*|leiden|louvain|phenograph|flowsom|SOM|pseudotime",
    ),
}

OTHERS = {
    "time": words(r"time(?:stamp|point)?|HDR.*|TLSW|TMSW"),
    "scatter": words(r"[VB]?[FS]SC\d*|[FS]S|(?:forward|side)?[\W_]*scatter|light[\W_]*loss"),
    VIABILITY: words(
        r"viab\w*|live(?:dead)?|dead|l[\W_]?d|cis[\W_]?p(?:latin|t)|platinum|zombie|vivid|aqua",
        r"7[\W_]?AAD|PI|propidium|FV[SD]\d*|ghost|fixable|sytox|amine|calcein|near[\W_]?IR",
    ),
    "DNA or cell stain": words(
        r"DNA\d*|NA|nucleic|DAPI\d*|hoe?chst\d*|DRAQ\d*|syto\d*|iridium|intercalator|Ir",
        r"rutheni\w*|rhodium|CFSE|CTV|(?:cell)?[\W_]*trace\w*|ha?ematoxylin|eosin|ICSK\d*",
    ),
    DUMP: words(r"dump|lin(?:eage)?\d?|exclusion"),
    "beads": words(r"(?:EQ)?beads?(?:dist)?|EQ\d?|sig"),
    "blank or background": words(
        r"blank\d*|empty\d*|unused|unstained|none|nan|null|\d*BC?KGR?D?\d*\w*|background|bg\d*\w?",
        r"AF\d?|auto[\W_]?fluor\w*|noise",
    ),
    "instrument parameter": words(
        r"(?<!axis)(?<!axis.)length|cent(?:er|re)|offset|residual|width|height|pulse|peak|amplitude|push(?:es)?",
        r"trigger|doublets?|singlets?|sort|tray|saturated|mahalanobis",
    ),
    "map coordinate": words(
        r"(?:opt|fi|bh)?[\W_]?t?[\W_]?SNE\w*|viSNE\w*|UMAP\w*|PHATE\w*|PCA?[\W_]?\d+|DC[\W_]?\d",
        r"embed\w*|trimap\w*|pacmap\w*|dim[\W_]?\d|map[\W_]?(?:1|x|y)",
    ),
}

EVERYDAY = {
    "position or shape": words(
        r"[xyz](?:min|max|pos|coord)?|centroid\w*|position|location|coord\w*|area\w*|size|volume",
        r"perimeter|diameter|radius|eccentricity|solidity|circularity|extent|orientation|axis",
        r"caliper|compactness|elongation|shape|convex\w*|neighbou?r\w*",
    ),
    "identifier or annotation": words(
        r"(?:cell|event|sample|file|object|image|patient|roi)(?:id|num|number|name|type)?s?",
        r"id|idx|index|row|col|column|number|num|nr|no|n|name|label|type|unnamed|parent|orig\w*",
        r"batch|donor|subject|condition|group|status|age|sex|gender|day|week|date|dose|well|plate",
        r"tube|run|replicate|tile|region|fov|core|slide|spot|tissue|treatment|stim\w*|population",
        r"count|counts|nCount|nFeature|total|umis?|confidence|weight|stage|grade|survival|days",
        r"months?|years?|outcome|response|visit|cohort|site|experiment|notes?|comments?",
    ),
}
