//! `random_pet`: adverbs, an adjective and an animal, all fit for a host name.

use stead_hcl::Value;

use crate::entropy;
use crate::fields::Attributes;
use crate::run::Run;
use crate::table::Outcome;

const ADVERBS: &str = "ably amply aptly avidly boldly briefly brightly briskly busily calmly \
    chiefly cleanly clearly closely coolly daily dearly deeply deftly duly eagerly easily evenly \
    fairly finely firmly fondly freely freshly fully gently gladly grandly greatly happily highly \
    hugely humbly ideally jointly justly keenly kindly largely lately lightly loudly loyally \
    mainly merrily mildly mostly neatly newly nicely nimbly nobly oddly openly partly plainly \
    politely proudly purely quickly quietly rapidly rarely readily really richly safely sharply \
    simply slowly smartly smoothly softly solidly soundly steadily surely sweetly swiftly tidily \
    truly usually vastly vividly warmly weekly wholly widely wildly wisely yearly";

const ADJECTIVES: &str = "able active adept agile airy alert alpine amber ample amused ancient \
    apt arctic artful astute autumn avid awake aware azure balmy beaming big blithe blue bold \
    bonny bouncy brainy brave breezy brief bright brisk broad bronze bubbly busy calm candid \
    canny capable careful casual charming cheery chief chirpy choice civil classic clean clear \
    clever close cloudy coastal comfy composed cool copper cordial cosmic cosy crafty creamy \
    crimson crisp cuddly curious curly dainty dandy dapper daring dashing dear decent deep deft \
    devoted direct dotted dreamy driven dusky dusty dynamic eager early earnest earthy eastern \
    easy elated electric elegant emerald enough epic equal even exact expert fabled fair faithful \
    famous fancy fast fearless festive fine firm first fit fleet fluent fluffy flying fond frank \
    free fresh friendly frosty frugal full funny fuzzy gallant game genial gentle genuine giant \
    gifted glad gleaming glossy glowing golden good graceful grand grassy great green growing \
    hale handy happy hardy hazel healthy hearty helpful heroic hidden high honest hopeful huge \
    humble ideal immense indigo inland intent ivory jade jaunty jolly jovial joyful just keen \
    kind knowing large lasting leading leafy learned legal level light likely limber little lively \
    local lofty logical loved loyal lucid lucky lunar lush magic main major marine massive mature \
    mellow merry mighty mild mindful mint misty mobile model modern modest mossy moving musical \
    mutual native natural neat new next nice nifty nimble noble normal northern noted novel olive \
    open orange orderly patient peaceful pearly peppy perky placid plain playful pleasant plucky \
    plush poetic poised polar polite popular precise prime prompt proper proud prudent pure purple \
    quaint quick quiet radiant rapid rare ready real regal relaxed rested rich right ripe rising \
    robust rocky rosy round roving royal ruby rugged rural rustic safe sage sandy savvy scarlet \
    secure serene settled sharp shiny silent silky silver simple sincere skilled sleek sleepy \
    smart smiling smooth snappy snowy snug social soft solar solid sound southern sparkling \
    speedy spicy splendid sporty spotted spry stable starry stately steady stellar still stirring \
    stoic stormy stout striped strong sturdy subtle summer sunny super sure sweet swift tactful \
    tall tawny teal tender thankful thorough thrifty tidy timely tiny top tough tranquil trim \
    tropical true trusty unique united upbeat upright urban useful valiant valid valued vast \
    velvet verdant violet vital vivid vocal warm watchful wavy welcome western whole wide wild \
    willing windy winged winning winter wise witty woolly worthy yellow young zany zealous zesty";

const ANIMALS: &str = "aardvark adder albatross alpaca anchovy ant anteater antelope ape aphid \
    armadillo auk avocet axolotl baboon badger barbel barnacle bass bat beagle bear beaver bee \
    beetle beluga bison bittern blackbird bluebird boa boar bobcat bonobo bream buffalo bulldog \
    bullfrog bunny bunting buzzard caiman calf camel canary capybara cardinal caribou carp cat \
    catfish chamois cheetah chicken chimp chipmunk chub cicada civet clam coati cobra cockatoo \
    cod collie colt condor coot coral corgi cougar cow coyote crab crane crayfish cricket crow \
    cub cuckoo curlew dace deer dingo dipper dodo doe dog dolphin donkey dormouse dove dragon \
    drake duck dugong dunlin eagle eel egret eider eland elephant elk emu ermine ewe falcon fawn \
    ferret finch firefly flamingo flounder foal fossa fox frog fulmar gannet gazelle gecko gerbil \
    gibbon giraffe gnat gnu goat goby goldfish goose gopher gorilla goshawk grebe griffin grouper \
    grouse guanaco gull guppy haddock hake halibut hamster hare harrier hawk hedgehog hen heron \
    herring hippo hoopoe hornet horse hound husky hyena hyrax ibex ibis iguana impala jackal \
    jackdaw jaguar jay jerboa joey kakapo kangaroo kea kestrel kite kitten kiwi koala koi krill \
    kudu ladybird lamb lamprey lapwing lark lemming lemur leopard limpet linnet lion lizard llama \
    loach lobster locust loon loris lynx macaque macaw mackerel magpie mako mallard mamba mammoth \
    manatee mandrill manta mantis marlin marmoset marmot marten martin mastiff mayfly meerkat \
    merlin mink minnow mole mongoose monkey moose moray moth mouse mule mullet muskox muskrat \
    mussel mustang narwhal newt numbat nuthatch ocelot octopus okapi opossum orca oriole oryx \
    osprey ostrich otter owl ox oyster panda pangolin panther parakeet parrot partridge peacock \
    pelican penguin perch petrel pheasant phoenix pigeon piglet pika pike pipit piranha plaice \
    platypus plover polecat pollock pony poodle porpoise possum prawn puffin pug puma pup python \
    quail quetzal quokka rabbit raccoon ram raven ray redwing reindeer rhea rhino robin rook \
    rooster sable salmon sardine sawfish scallop seahorse seal serval shark sheep shrew shrike \
    shrimp siskin skate skink skunk skylark sloth snail snake snapper snipe sole spaniel sparrow \
    spider sprat squid squirrel stag starfish starling stingray stoat stork sturgeon sunbird \
    sunfish swallow swan swordfish tadpole tahr tamarin tapir tarpon tarsier tench termite tern \
    terrapin terrier tetra thrush tiger toad tortoise toucan trout tuna turbot turkey turtle \
    unicorn urchin vicuna viper vole vulture wagtail wallaby walrus warbler warthog wasp waxwing \
    weasel whale whippet whiting wigeon wildcat wolf wombat woodcock wrasse wren yak yeti zebra";

pub(super) fn create(_: &Run<'_>, planned: &Value) -> Outcome {
    let separator = planned.text("separator");
    let mut words = Vec::new();
    for left in (0..planned.size("length")).rev() {
        let list = [ANIMALS, ADJECTIVES].get(left).unwrap_or(&ADVERBS);
        words.push(*entropy::pick(&list.split(' ').collect::<Vec<_>>())?);
    }
    let name = words.join(separator).to_lowercase();
    let id = match planned.text("prefix") {
        "" => name,
        prefix => [prefix, &name].join(separator),
    };
    Ok(planned.with("id", id.into()))
}
