"""The format versions, in the DSH release that the rules follow."""

DSH_RELEASE = "0.2.1-rc.2"
CURRENT_VERSION = 4
