# The words by which English chest X-ray reports are read. A user's file has the same keys and adds to these.
#
# A phrase is plain words. Letter case, accents and hyphens do not count. (a|b|) stands for a, b or nothing.
# Where phrases overlap, the first to start wins and then the longest, so "no change" hides "no".
language: English

# Tried on the last word of every finding and part.
endings: [s, es]

# phrases:      name the finding.           doubtful:         only suggest it, and give at most "uncertain".
# parts, states: name it together, in either order ("enlarged heart", "the heart is mildly enlarged").
# unless_near:  the phrase is about something else when one of these stands beside it.
# includes:     other findings that count as this one.
# descriptive:  it says how a shadow looks, not what it is, so "atelectasis or scarring" is no either-or.
# device:       it ends by being removed, and does not rule out No Finding.
findings:
  Atelectasis:
    phrases: [atelecta(sis|ses|tic), atx, collaps(e|ed)]
    unless_near: [vertebra(|l|e), vertebral bod(y|ies), wedge, compression, endplate, humeral head, bowel]
  Cardiomegaly:
    phrases:
    - (cardiomegal(y|ic)|megalocardia|(cardiac|ventricular|biventricular) (dilatation|dilation))
    - (ctr|cardiothoracic ratio) (is|of|=|:|) (0.|)(5(5|6|7|8|9)|(6|7)(0|1|2|3|4|5|6|7|8|9))
    parts:
    - heart (size|shadow|silhouette|outline|contour|)
    - (cardiac|cardiopericardial|cardio pericardial) (size|shadow|silhouette|outline|contour|diameter|)
    - (cardiothoracic|cardio thoracic|ct) (ratio|index)
    - ctr
    - cardiac and (mediastinal|hilar) (silhouette|contour)
    states:
    - enlarge(d|ment)
    - (large|big|dilated|globular|increased|raised|elevated|borderline)
    - (increase|increased|increasing) in (the|) size
    - (increasing|increase in|enlarging)
    - (above|exceeds|beyond) (the|) (upper|) (limit of|limits of|) normal
    doubtful_states: [prominen(t|ce), generous]
  Consolidation:
    phrases: [consolidat(ion|ions|ive|ed|ing), consol, air bronchogram]
  Edema:
    phrases:
    - (o|)edema
    - (o|)edematous
    doubtful:
    - (chf|ccf|lvf|cardiac decompensation)
    - (heart|cardiac|congestive|ventricular) failure
    - (fluid|volume) overload
    - kerley (b|) line
    unless_near: [soft tissue, subcutaneous, chest wall, leg, extremity, pedal, laryngeal, cerebral, marrow]
  Emphysema:
    phrases: [emphysema, emphysematous]
    doubtful: [bullous (lung|) (disease|change)]
    unless_near:
    - (subcutaneous|subcut|sub cutaneous|subq|sc|surgical|soft tissue|chest wall|neck|axilla|mediastinal)
  Enlarged Cardiomediastinum:
    parts:
    - (mediastinum|cardiomediastinum)
    - (mediastinal|cardiomediastinal|cardio mediastinal) (silhouette|contour|shadow|outline|width|)
    - cardiac and mediastinal (silhouette|contour)
    states: [enlarge(d|ment), wide(|ned|ning), broad(|ened|ening)]
    doubtful_states: [prominen(t|ce)]
  Fracture:
    phrases: [fractur(e|ed), fx, broken (rib|clavicle)]
    unless_near: [wire, suture, cerclage, screw, hardware, lead, catheter, stent, rod]
  Hernia:
    phrases: [hernia(|e), herniat(ion|ed), intrathoracic stomach]
    unless_near: [disc, disk, inguinal, umbilical, repair]
  Infiltration:
    descriptive: true
    phrases: [infiltrat(e|ion|ive)]
  Lung Lesion:
    phrases:
    - (lung|pulmonary|cavitary|cavitating|coin|spiculated|parenchymal|lobe) lesion
    - (lung|pulmonary) metasta(sis|ses)
    - cavitation
    includes: [Mass, Nodule]
  Lung Opacity:
    descriptive: true
    phrases:
    - opaci(ty|ties|fication|fied)
    - (airspace|air space|alveolar) (disease|process|shadow|change|abnormality|filling)
    - (shadowing|haziness|ground glass|white out|whiteout|scar|scarring|reticulation)
    - (patchy|hazy|streaky|linear|increased|parenchymal) densit(y|ies)
    - (increased|prominent|coarse|coarsened) (interstitial|reticular) marking
    - interstitial (prominence|pattern|abnormality)
    - nodular opacit(y|ies)
    - mass(| )like opacit(y|ies)
    includes: [Infiltration]
  Mass:
    phrases: [mass, tumo(u|)r]
    doubtful: [mass(| )like (opacity|opacities|density|)]
    unless_near: [thyroid, abdominal, renal, adrenal, pelvic, liver, brain]
  Nodule:
    phrases: [(micro|)nodule, coin lesion, spn]
    doubtful: [nodular (opacity|opacities|density|densities|shadow), nodularity]
    unless_near: [thyroid, adrenal, skin, subcutaneous]
  Pleural Effusion:
    phrases:
    - (pleural|) (effusion|eff|effn)
    - (pleural|subpulmonic|basal|basilar|costophrenic angle) (fluid|collection)
    - fluid (in|within|at) the (left|right|) (minor|major|horizontal|oblique|) (pleural|fissure|base)
    - hydro(| )(pneumo|)thora(x|ces)
    - pleural (and|or) pericardial effusion
    - (empyema|chylothorax|hemothorax|haemothorax)
    unless_near: [joint, knee, elbow]
  Pleural Other:
    phrases: [fibrothorax, pleural (plaque|calcification|scar|scarring), pleuro(| )parenchymal scar(ring|)]
    includes: [Pleural Thickening]
  Pleural Thickening:
    phrases: [(apical|pleural) (cap|capping), pleural (parenchymal|) thickening, pleuroparenchymal thickening]
    parts: [pleura(|e|l), pleural (surface|space), fissur(e|al)]
    states: [thicken(ed|ing)]
  Pneumonia:
    phrases: [(broncho|)pneumoni(a|c), pna, pneumonitis, the (prior|previous) pneumonia]
    doubtful: [lrti, infection, infecti(ous|ve) (process|change|etiology|)]
  Pneumothorax:
    phrases:
    - (hydro|hemo|haemo|)(| )pneumothora(x|ces|xes)
    - (ptx|pntx|pleural (air|gas))
  Pulmonary Fibrosis:
    phrases: [fibros(is|es), fibrotic, honeycomb(ing|), ipf, uip]
  Support Devices:
    device: true
    phrases:
    - (tube|catheter|cannula|drain|pigtail|stent|electrode|device|generator|introducer|sheath)
    - (ett|ngt|ogt|picc|cvc|cvl|icd|aicd|ppm|iabp|lvad|ecmo|crt|impella|dobhoff|dobbhoff)
    - (pacemaker|pacer|defibrillator|tracheostomy|intubated|port a cath|portacath|mediport|swan ganz)
    - (central|venous|picc|jugular|ij|subclavian|arterial|dialysis|hickman|support|cvp) line
    - (chest|infusion|venous|sided|chest wall) port
    - (pacing|pacemaker|pacer|icd) (lead|wire)
    - (balloon pump|loop recorder|lines and tubes|prosthetic valve|valve (prosthesis|replacement))

# These have no column, but a report with one of them is not No Finding.
other_abnormalities:
- (pneumoperitoneum|pneumomediastinum|pneumopericardium|free (intraperitoneal|subdiaphragmatic|) (air|gas))
- (lymphadenopathy|adenopathy|tuberculosis|tb|sarcoid|sarcoidosis|bronchiectasis|copd|ards|ild|abscess)
- (aspiration|contusion|h(a|)emorrhage|aneurysm|metasta(sis|ses|tic)|cancer|cavity|bulla(|e)|foreign body)
- (interstitial|obstructive) (lung|pulmonary|) disease
- (subcutaneous|surgical) (emphysema|air|gas)
- pericardial (effusion|fluid)
- (mediastinal shift|volume loss|blunt(ing|ed)|lesion|congestion|neoplasm|carcinoma|malignancy)

# A cue stands before the finding, after it, or on either side.
cues:
  absent:
    before:
    - (no|nothing|nor|neither|without|w/o|nil|zero|-ve for)
    - (no|without|w/o) (evidence|sign|signs|e/o|suggestion|finding|findings|features) (of|for|) (the following|)
    - (none of the following|pertinent negatives)
    - (cannot|can not|cant|unable to|could not) (see|identify|detect|find|appreciate)
    - (negative|neg) for (the following|)
    - (free|clear|devoid|absence|lack) of
    - (rather than|instead of|as opposed to|fails to (show|reveal|demonstrate))
    - (no|without) (significant|) (interval|) change or
    - "([ ]|☐)"  # also stands for (-)
    after:
    - (not|no longer|isnt|arent) (well|clearly|definitely|definitively|currently|now|again|readily|convincingly|confidently|) (seen|identified|present|visible|visuali(s|z)ed|evident|apparent|appreciated|demonstrated|detected|noted|observed|shown|found|confirmed|suspected|appreciable|discernible)
    - (cannot|can not|can no longer|could not) be (seen|identified|visuali(s|z)ed|appreciated|detected)
    - (is|are|was|were|been) (ruled out|excluded)
    - (has|have) not (recurred|reaccumulated|returned)
    - none (seen|identified|present|evident|detected)
    either: [absent, negative, neg, ruled out, excluded]
  # The next two deny like "absent", but reach past a comma only in a list with an "or".
  negated:
    before: [(not|never|isnt|arent|doesnt|dont)]
  normal:
    before:
    - (no|nil|without) (evidence of|radiographic evidence of|) (acute|active|significant|focal|acute or active) (cardiopulmonary|cardio pulmonary|intrathoracic|pulmonary|chest|lung|) (disease|process|abnormality|abnormalities|finding|findings|pathology)
    - (no (abnormality|abnormalities|pathology)|nil (acute|focal|active))
  resolved:
    before: [(resolution|clearance|clearing|disappearance|resorption|resection|evacuation) of]
    after: [(has|have) (now|since|completely|fully|) (cleared|gone|disappeared), (is|are) (now|) gone]
    either: [resolved, resorbed, cleared, resected, (fully|completely) (drained|re expanded|reexpanded)]
  removed:
    before: [(removal|discontinuation|explantation) of]
    after: [removal, taken out, (is|are) (now|) out, no longer in (place|situ)]
    either: [removed, discontinued, explanted]
  uncertain:
    before:
    - (may|might|could|can (represent|reflect|be seen in|be seen with)|query|presumptive)
    - (may|might|could) be (consistent|compatible|in keeping|associated|seen) with
    - (possibility|question|suspicion|suggestion|likelihood) (of|for)
    - (concern|concerns|concerning|suspicious|worrisome|worrying|equivocal) (for|of)
    - (suggest|suggests|suggesting|suggestive of|favo(u|)red over|potential(ly|)|possibly|questionably|maybe|perhaps)
    - in the (appropriate|correct|right|proper) clinical (setting|context),
    - (suspect|doubt|wonder|question|consider|differential|ddx|considerations|possibilities|whether|either)
    - (cannot|can not|cant|could not|unable to|difficult to|hard to|impossible to|does not|do not|not possible to) (entirely|completely|definitely|definitively|fully|totally|confidently|) (exclude|rule out|r/o)
    - (correlate|correlation) (clinically|) (for|with (signs|symptoms) of)
    - (it|this) (is|would be|remains) (difficult|hard|impossible) to (exclude|rule out)
    - normal (or|to) (mildly|slightly|minimally|borderline)
    - (correlate (clinically|)|(clinical|) correlation (is|) (recommended|advised|)) to (exclude|rule out)
    - (with or without|+/-|and/or possibly)
    after:
    - (cannot|can not|cant|could not|not|is not|are not|isnt) (entirely|completely|) (be|been|) (entirely|completely|definitely|definitively|fully|totally|confidently|reliably|) (excluded|ruled out)
    - (is|are|be|remains) (difficult|hard|impossible) to (exclude|rule out|be excluded)
    - not excludable
    - (may|might|could) (also|still|well|) (be present|coexist|exist|persist|remain|have resolved|be obscured)
    - (may|might|could|can|would) (also|) (have|give|produce) (a similar|this|the same) appearance
    - (should|must|could|may|might|can|to) (also|) be (considered|excluded|ruled out)
    - (is|are|remains) (also|) (a|another) (possibility|consideration|concern)
    - (is|are|remains) (also|) (in|within) the differential
    either:
    - in the (appropriate|correct|right|proper) clinical (setting|context)
    - (possible|poss|questionable|questioned|suspected|equivocal|doubtful|(,|) if any (,|))
    - (unlikely|less likely|not likely|not favo(u|)red|uncertain if|unclear if|difficult to exclude|suggested)
    - "?"
  # A question about a finding is no finding, unless the sentence has already found something.
  asked:
    before:
    - (is there|(difficult|hard|unable|) to (evaluate|assess) for|to (evaluate|assess)|rule out|ruling out|r/o|exclude|evaluat(e|ion) for|eval (for|)|assess(|ment) for|check for|look(|ing) for)
  unstated:
    before:
    - (if (there (is|are)|)|should there be|in case of|screening for|risk (of|for)|treat(ed|ment) for|referred for)
    - (history|hx) (of|)
    - (h/o|s/p treatment of)
    - (insensitive|not sensitive|limited|sensitivity) (for|to|in) (the|) (detection of|detecting|evaluation of|)
    - (limits|limiting|precludes|precluding) (the|) (evaluation|assessment|detection) (of|for)
    - (may|might|could|can) (obscure|mask|hide|miss)
    - (mimic|mimics|mimicking|simulate|simulates|simulating)
    after:
    - (cannot|can not|could not|not) (be|) (accurately|reliably|adequately|) (assessed|evaluated|assessable)
    - (may|might|can|could) (be missed|be occult|not be (seen|visible|evident|apparent|demonstrated|detected))
    - n/a
  # These hide a negation that is inside them.
  present:
    before:
    - (no|without|little|not) (significant|appreciable|substantial|relevant|definite|major|material|real|obvious|further|evidence of|) (interval|) (change|changes|difference|increase|decrease|improvement|progression|worsening|reduction|growth|resolution)
    - (partial|incomplete|near|near complete|nearly complete|almost complete|near total|some|slight|further|continued) (interval|) (resolution|clearance|clearing|resorption) of
    - (ensure|document|confirm|assess|assess for|evaluate for|check for|verify|until|to) (complete|) (resolution|clearance) (of|)
    - (not|nearly|almost|partially|partly|incompletely|largely|mostly) (yet|) (completely|fully|entirely|) (resolved|cleared|resorbed|removed)
    - not (significantly|appreciably|substantially|) (changed|improved|increased in size|worsened|progressed)
    - (not only|no doubt)
    - "([ x ]|☑|☒)"

words:
  # The picture was looked at and found normal, as a whole or in part.
  normal:
  - (normal|normally|unremarkable|clear|wnl|nad|nl|intact|sharp|satisfactory appearances)
  - borderline normal
  - negative (chest|study|exam|examination)
  # Further parts of the body, so that "enlarged" is not pinned on the heart.
  part:
  - (lung|lung field|lobe|hil(um|a|ar)|aort(a|ic)|arter(y|ies|ial)|vessel|vasculature|vascularity|vein)
  - (trachea|thyroid|node|spleen|liver|diaphragm|hemidiaphragm|costophrenic|fissure|interstitium|interstitial)
  - (rib|bone|bony|osseous|spine|clavicle|sternum|humerus|atri(um|al)|marking|peribronchial|bronchial)
  - (cardiopulmonary|cardiothoracic|intrathoracic|mediastinal (lymph|) node)
  # A sentence that starts with one of these is the referrer's question.
  request:
  - (cough|fever|febrile|pyrexia|sob|dyspn(o|)ea|shortness of breath|short of breath|chest pain|hypoxia)
  - (h(a|)emoptysis|wheeze|year old|years old|yo|y/o|presents with|presenting with|preop|pre op|smoker)
  - (patient|pt|male|female|man|woman|m|f) with
  - (clinical (concern|indication|history|suspicion|details)|follow( |)up (of|for)|(radiograph|x ray|cxr|study) for)
  not_read:
  - (cancel(l|)ed|did not attend|no show|not performed|not done|not reported|no images|non(| )diagnostic)
  - (report (pending|to follow)|awaiting report|no report|wrong patient|in error|duplicate|unreported)
  - (see|refer to) (the|) (separate|other|ct|previous|prior|combined|) (report|dictation)
  # These hide the phrases inside them.
  ignore:
  - (mass effect|lateral mass|body mass|bone mass|breast mass|breast nodule|cystic fibrosis|gram negative)
  - (peripheral|lower extremity) (o|)edema
  - (granulomatous|viral|urinary tract|prior|previous|old|remote|healed) infection
  - (not (clear|normal)|x ray tube|ct angiogram|given (the|) (fever|cough))
  - ((consistent|compatible|in keeping) with|c/w)
  - (since|from|in|of|last|dated) may
  - may (20(0|1|2|3)|1|2|3|)(0|1|2|3|4|5|6|7|8|9)
  - (on|of|from|with|since|dated) (1|2|3|)(0|1|2|3|4|5|6|7|8|9) (st|nd|rd|th|) may
  - (absent|absence of|no) (lung|vascular|peripheral) marking
  - (prior|previous|old|remote|status post|s/p) pneumonia
  - not (well|clearly|definitely|) (seen|present|visible|identified|evident|apparent) (previously|before|(on|in) (the|) (prior|previous|last|earlier|comparison))
  - ((difficult|hard|unable) to (evaluate|assess)|to (evaluate|assess) (the|this|these))
  - (large|big) (airway|vessel|body habitus)
  # A cue's reach ends at one of these.
  stop:
  - (but|however|although|though|yet|whereas|while|whilst|otherwise|except|despite|besides|because|so|therefore)
  - (apart from|aside from|other than|save for|in addition to|as well as|superimposed on|in the setting of)
  - (with|w/|after|following|post|s/p|leaving|obscur(es|ing)|around|adjacent to|for which|where|caus(e|es|ing))
  - ((placement|insertion) of|(obscured|displaced|silhouetted) by|and (a|) new|such that|result(s|ing) in)
  opening: [there (is|are|was|remains|remain|has been|have been|appears|appear|persists), again (seen|noted) (is|are)]
  and: [and, plus]
  or: [or, and/or]
  example: [such as, including, in particular, particularly, specifically, namely, e g, eg]
  versus: [versus, vs, v/s]
  verb: [is, are, was, were, has, have, been, appears, appear, seems, measures]
  seen:
  - (seen|noted|identified|present|visible|visuali(s|z)ed|evident|appreciated|in (place|situ))
  - (show(s|)|demonstrate(s|d|)|reveal(s|))
  # After a comma or "but", one of these asserts the finding last named: "none on the right, small on the left".
  other_side:
  - (persists|remains|present|unchanged|trace|tiny|small|mild|moderate|large) (one|) on the (left|right)
  pronoun: [which, this, that, these, it, they, now, since, both, completely, fully, also]
  # Answers in a template, besides the cues for "absent".
  denial: [none, n, "0", "false", "-ve"]
  # After a comma or "and", these show a new statement rather than one more item of a negated list.
  unchanged:
  - (stable|unchanged|persist(ent|s|ing|)|remain(s|)|again|still|ongoing|continued|known|similar)
  - (improv(ed|ing)|worse(|ned|ning)|development of|decreas(ed|ing)|resolving)
  detail:
  - (mild|mildly|moderate|moderately|severe|marked|minimal|minor|slight|small|tiny|trace|extensive|some|only)
  - (left|right|l|r|lt|rt|bilateral|bilat|b/l|bibasilar|bibasal|biapical|rul|rml|rll|lul|lll|ruz|rmz|rlz|luz|lmz|llz)
  - (likely|probable|probably|old|healed|chronic|patchy|subsegmental|linear|scattered|multiple)
  # These do so unless the list goes on to an "or": "no consolidation, large effusion or pneumothorax".
  weak_detail: [large, new, a, an, the, residual, basal, basilar, apical, diffuse, increas(ed|ing)]
  # A comma after one of these, or after a detail, parts adjectives: "no acute, displaced fracture".
  adjective: [acute, focal, definite, discrete, confluent, suspicious, displaced, dense, lobar, significant, obvious]

# The first three kinds of section are read. A history may run over many sentences, the others take one.
headings:
  findings: [(chest|radiographic|x ray|) (finding|findings), (final|radiology|) report, description, observations]
  impression:
  - (final|overall|) (impression|impressions|conclusion|conclusions)
  - (findings and impression|findings impression|imp|opinion|summary|comment|comments|interpretation|result|results)
  addendum: [addendum, addenda, correction, amendment]
  history:
  - (clinical|patient|relevant|medical|past medical|relevant clinical|) (history|indication|indications|hx)
  - clinical (details|information|info|data|question|notes|statement|context|diagnosis|summary|findings|impression|)
  - reason (for|) (this|the|) (exam|examination|study|request|referral|visit|)
  - (underlying|) medical condition
  - (admitting|referring|provisional|working|order) diagnosis
  - (question|request|symptoms|signs and symptoms|chief complaint|referral|referral (text|reason|details|note)|wet read|preliminary report|pmh|hpi)
  - (previous|prior) (report|findings|impression)
  other:
  - (comparison|comparisons|comparison (study|studies|exam|film)|technique|views|protocol|dose)
  - (type of|) (exam|examination|procedure|study)
  - (recommendation|recommendations|recommendation s|notification|communication)

# The columns of a table that are read. Spaces, punctuation and numbers in their names do not count.
columns:
- (radiology|radiologist|rad|full|final|free|original|section|) (report|reports|text|narrative|dictation) (text|txt|body|content|)
- (section|report|) (finding|findings|impression|impressions|conclusion|conclusions|addendum|opinion|interpretation|assessment) (text|section|)
- (result|note) text

# A word that is nearly one of these is taken for it.
often_misspelt:
  [atelectasis, cardiomegaly, consolidation, effusion, emphysema, infiltrate, pneumonia, pneumothorax, thickening]

# A full stop after one of these ends no sentence.
abbreviations: vs dr approx rt lt bilat poss prob e eg cf incl

# A line break after the first kind of word, or before the second, is inside a sentence.
never_last: >-
  no not without of or and nor for to the a an is are be been has have with in may might could cannot any
  focal acute large significant definite pleural pulmonary represent reflect suggest versus following
never_first: or nor and of to is are has have been be versus

# Further words that show a report to be in this language.
common: >-
  about above accession additional advised age air airways aligned alignment all along also anterior ap apex apices
  appearance appearances approximately arch area areas artifact as aspect at atherosclerosis atherosclerotic attend
  available base based bases before below between bilaterally body border borders breast by cabg calcific calcification
  calcifications calcified caliber called cardiovascular carina cava cavoatrial central cervical changes chest clinic
  clinically clips cm compared configuration consultant contours course coursing crowding ct curvature cxr date dated
  days deformities deformity degenerative demonstrate dense densities density development developed dextroscoliosis
  diagnostic dictated disease discussed displaced distal doctor due during early ectatic electronically elevation
  ends endotracheal enteric erect et eventration expanded fat few field fields fifth film films first flattened
  flattening follow followup fourth from frontal further good granuloma granulomas greater gross grossly hemithorax
  hiatal hiatus high hospital hours hyperexpanded hyperexpansion hyperinflated hyperinflation identify image images
  imaging including inferior inflated inspiration inspiratory internal into its just kyphosis larger lateral layering
  less level levels limits lingula lingular lobar located loculated low lower lucency lumbar lymph made md measuring
  medial median mid middle midline mm more most much multifocal multilevel nasogastric near needed negative ng
  nonspecific note notes number obtained on one onset or order ordered osteopenia osteophytes other outside over
  overall overlies overlying pa parenchyma patient perihilar performed physician please pm poor portable position
  positioned positioning posterior postoperative previously projecting projection projects proximal pt purposes
  quality radiograph radiographs radiologist recent recommend recommended redemonstrated reference referring refused
  reflecting reflects region related repeat reported representing represents required respectively retrocardiac
  reveal reveals review reviewed rotated rotation same scan scoliosis second secondary segment semi several shoulder
  shoulders side signed silhouettes single sixth size sized skeletal skeleton slightly soft spaces spondylosis status
  sternotomy stomach storage structure structures subtle suggesting suggestive suggests superimposed superior supine
  svc system technical tension terminates terminating than their then third thoracic thorax three through throughout
  time tip tissue tissues today too top tortuosity tortuous two under underlying unfolded unfolding up upper upright
  vascular vena very view volume volumes wall ward we weeks well when widespread will within would x xx xxx xxxx
  yes yesterday zone zones abdomen abnormal aerated aeration amount appearing atypical bronchovascular convincing
  huge massive unable archive archived copy destroyed error external file imported import lost missing teaching
  test transferred uploaded billing code request requested department arrived administrative
  hypoinflated midlung overt paratracheal postsurgical rounded specifically typical vague ventricle

# Words that give another language away, negations above all.
foreign:
  Czech, Slovak, Polish, Croatian: bez brak nie neni nema cech
  Danish, Norwegian, Swedish: ingen inga inget ikke inte uden uten utan och
  Dutch: geen niet zonder het een
  Finnish, Estonian: ei eika ilman
  French: pas sans aucun aucune avec une droite gauche depanchement de cardiaque pulmonaire
  German: kein keine keinen keiner ohne nicht und mit rechts der das nachweis
  Hungarian: nincs nem
  Indonesian, Malay: tidak tak tanpa tiada
  Italian: senza assenza nessun nessuna della di segni destra
  Portuguese: sem nao direita esquerda
  Romanian: fara
  Spanish: sin hay ausencia observa derrame derecho izquierdo signos
  Turkish: yok izlenmedi saptanmadi
  Vietnamese: khong
