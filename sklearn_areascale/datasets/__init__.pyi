from ._brodatz import fetch_brodatz as fetch_brodatz
from ._coins import make_coins as make_coins
from ._folder import load_image_folder as load_image_folder
from ._superalloy import fetch_superalloy as fetch_superalloy
