"""The word tables of the English rules.

The entries are those of the Open ASR Leaderboard's normalizer (Apache-2.0), which extends Whisper's (MIT).
They define the frozen scoring versions: changing one changes published numbers.
"""

WHISPER_FILLERS = ("hmm", "mm", "mhm", "mmm", "uh", "um")
LATER_FILLERS = (
    "ah", "aha", "ahh", "ahm", "eh", "ehehe", "em", "hm", "huh", "hum", "mhum", "uhm", "umm", "uhuh",
)  # fmt: skip
# From October 2026. In a shape, each letter stands for one or more of itself.
FILLER_SHAPES = (
    "ah", "ahm", "aha", "eh", "ehm", "em", "er", "erm", "hah", "heh", "hm", "huh", "mm", "mh", "mhm", "tsk", "ugh",
    "uh", "uhm", "uhu", "um", "umh",
)  # fmt: skip
EXACT_FILLERS = ("ahem", "eheh", "ehehe", "ehr", "hmmph", "hum", "hunh", "mhum", "mmkay")

# From November 2026, only these are deleted with their brackets.
TAGS = """
&nbsp;__&nbsp;; /span; __; affirmative; applause; asr_text; atypical pronunciation; audience applauding;
audience member; audio beep; audio cuts; audio cuts off; audio cuts out; audio drops; audio glitch; audio glitching;
audio muted; audio out; audio removal; audio skips; background noise; beep; beeping; blank_audio; bleep; both laugh;
both laughing; buzzer; buzzing; censored; cheering; choppy tape; chuckle; chuckles; clapping; clear_throat;
clears throat; click; cough; coughing; coughs; creole language; crosstalk; crosstalking; crowd cheering; crying;
end of audio; environmental sounds; exhales; expletive; foreign; foreign language; foreign language spoken;
french language; gasps; gentle music; hard speech; hard to understand because of chewing; human sounds; humming;
i don't know intonation; inaudible; indistinct; inhales; instrumental music; interposing voices;
interrupted by engine revving; interviewer; intro jingle; intro music; korean interpretation; korean translation;
laugh; laughing; laughing while speaking; laughing while talking; laughs; laughter; lip smacks; lips smack; lyric;
makes rewind noise; mic distortion; mic feedback; mocking voice; mouthful of food; music; music playing; musik;
musique; muted; name unclear; no audio; noise; nonstandard pronunciation; notification sound; on hold music;
on-hold music; outro jingle; outro music; overlapping laugh; paper rustling; pause; pen clicking; phone beeping;
phone beeps; phone buzzes; phone buzzing; phone ringing; phone rings; phone vibrates; phone vibrating;
polish language; pronounced seen; racket in background; really quietly; redacted; reporter; rires; risas; risate;
scoffs; sigh; sighs; silence; singing; smacks lips; snapping fingers; sneezes; sniffs; sound; sound effect; span;
speaking foreign language; speaking in foreign language; speaking korean; speaking native language; speaking polish;
speaks softly; speech; static; tape distortion; tape distortion?; tape skip; tape skips; tape stops;
tapping finger on table; unclear; unidentified female speaker; unidentified male speaker; unintelligible;
unintelligible speech; unk; unknown male speaker; unknown speaker; upbeat music; verbatum; while snapping;
whispered to baby; whispering to baby; whistles; yawn; yawning?; |endoftext|
"""

CONTRACTIONS = {
    "won't": "will not",
    "can't": "can not",
    "let's": "let us",
    "ain't": "aint",
    "y'all": "you all",
    "wanna": "want to",
    "gotta": "got to",
    "gonna": "going to",
    "i'ma": "i am going to",
    "imma": "i am going to",
    "woulda": "would have",
    "coulda": "could have",
    "shoulda": "should have",
    "ma'am": "madam",
}

TITLES = {
    "mr": "mister",
    "mrs": "missus",
    "st": "saint",
    "dr": "doctor",
    "prof": "professor",
    "capt": "captain",
    "gov": "governor",
    "ald": "alderman",
    "gen": "general",
    "sen": "senator",
    "rep": "representative",
    "pres": "president",
    "rev": "reverend",
    "hon": "honorable",
    "asst": "assistant",
    "assoc": "associate",
    "lt": "lieutenant",
    "col": "colonel",
    "jr": "junior",
    "sr": "senior",
    "esq": "esquire",
}

# Order matters: each row sees the output of the one before.
ENDINGS = {
    "'d been": "had been",
    "'s been": "has been",
    "'d gone": "had gone",
    "'s gone": "has gone",
    "'d done": "had done",
    "'s got": "has got",
    "n't": "not",
    "'re": "are",
    "'s": "is",
    "'d": "would",
    "'ll": "will",
    "'t": "not",
    "'ve": "have",
    "'m": "am",
}
# From August 2026 a bare 's means "is" only after these.
BEFORE_IS = ("it", "he", "she", "what", "that", "who", "here", "there", "how", "when", "where", "why", "this")

COMPOUNDS = {
    "et cetera": "etc",
    "al right": "alright",
    "all right": "alright",
    "how ever": "however",
    "wi fi": "wifi",
    "hi fi": "hifi",
    "lo fi": "lofi",
    "sci fi": "scifi",
    "e mail": "email",
    "e book": "ebook",
    "e commerce": "ecommerce",
    "x ray": "xray",
    "t shirt": "tshirt",
    "a m": "am",
    "p m": "pm",
    "o k": "okay",
}

# Edits to whisper-normalizer's spelling map; None removes an entry.
MARCH_SPELLINGS = {
    "mm": "hmm",
    "archeological": None,
    "cancelation": None,
    "cancelations": None,
    "travelog": None,
    "travelogs": None,
    "archaeological": "archeological",
    "cancellation": "cancelation",
    "cancellations": "cancelations",
    "travelogue": "travelog",
    "travelogues": "travelogs",
    "archaeology": "archeology",
    "pummelled": "pummeled",
    "pummelling": "pummeling",
    "snowploughs": "snowplows",
}
AUGUST_SPELLINGS = {"flyer / flier": None, "flyer": "flier", "ok": "okay", "kay": "okay", "etcetera": "etc"}

# Each group is one name; its first spelling stands for the others.
NAMES = """
aaron=aron alfonso=alphonso alison=allison=alyson allen=alan=allan anne=ann anthony=antony arthur=artur
brett=bret brian=bryan bridget=bridgette caitlin=kaitlin=kaitlyn=katelyn carl=karl
carol=carole=carrol=carroll catherine=catharine=katherine=kathryn cathy=kathy charlie=charley=charly
chris=kris christina=kristina christopher=cristopher=kristopher colin=collin deborah=devorah dennis=denis
dominic=dominick douglas=douglass dylan=dillon eric=erick=erik fatima=fatimah frederick=frederik=fredrick
gail=gayle gary=garry greg=gregg henry=henri ivonne=yvonne jackie=jacky jamie=jaime jason=jayson jeff=geoff
jeffrey=geoffrey=jeffery joanne=joane=joann john=jon jonathan=johnathan=jonathon joseph=josef
karen=caren=caryn=karin kelly=kelley=kelli=kellye kevin=kevan kristin=kristen laurie=lori lawrence=laurence
lee=leigh leslie=lesley lily=lilly linda=lynda lindsay=lindsey=linsey louis=lewis lucas=lukas lynn=lynne
mark=marc martin=martyn matthew=mathew mcarthur=macarthur mccarthy=macarthy=maccarthy mccartney=macartney
mcdonald=macdonald mcgowan=macgowan mcintosh=macintosh mcintyre=macintyre mckay=mackay mckenzie=mackenzie
mclean=maclean mcleod=macleod mcmillan=macmillan mcnamara=macnamara megan=meghan michael=micheal
michelle=michele miriam=myriam
mohammed=mahomet=mohamad=mohamed=mohammad=mouhamad=mouhamed=muhamad=muhammad=muhammed molly=mollie
natalie=nathalie neil=neal nicholas=nicolas nicole=nikole patrick=patrik peter=pieter philip=phillip
rachel=rachael rajiv=rajeev rebecca=rebekah rob=robb robin=robyn roger=rodger ronda=rhonda russell=russel
sally=sallie sarah=sara sean=shaun=shawn shane=shayne sherry=cheri=sheri=sherrie simon=symon
stacy=stacey=stacie steven=stephen stuart=stewart susanne=suzanne teresa=theresa terry=terri thomas=tomas
toby=tobey tony=toni tracy=tracey=tracie veronica=veronika victor=viktor victoria=viktoria walter=walther
yousef=yusef=yusuf zach=zak zachary=zachery=zackary
"""
