/* Everything is spelled as a key is (words.h): in lower case and simplified characters, with no
 * punctuation. Forms share an entry only if one can stand for another in any question. */
#include "curate/lexicon.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a long entry runs over several lines.

static const char *const LIGHT[] = {
    "the|a|an|of|is|are|am|be|do|does|please|pls|plz|kindly|hi|hello|hey|thanks|thank you|um|ok|"
    "okay|so|exactly|actually|really|again|excuse me|quick question|tell me|can you tell me|"
    "could you tell me|can you please tell me|could you please tell me|would you tell me|"
    "do you know|does anyone know|i want to know|i need to know|i would like to know|i wonder|"
    "i was wondering|let me know|remind me|can you explain|could you explain|explain|"
    "the name of|located|situated",
    "的|了|是|呢|啊|呀|吧|哦|嘛|啦|请|请问|你好|您好|谢谢|麻烦问一下|问一下|一下|告诉我|你知道|"
    "我想知道|我想问|到底|究竟",
    "what|which|wat|wht|什么|啥|哪个|哪一个|叫什么|叫什么名字|叫啥",
    NULL,
};

static const char *const ASKS[] = {
    "who|whom|which person|谁|哪位|哪一位",
    "whose|谁的",
    "when|what year|which year|in what year|in which year|on what date|what date|what time|"
    "at what time|什么时候|啥时候|何时|哪一年|哪年|什么时间|几点",
    "where|whereabouts|哪里|哪儿|在哪|在哪里|在哪儿|什么地方|在什么地方|位于哪里",
    "why|how come|for what reason|what is the reason|为什么|为啥|为何|什么原因|的原因是什么",
    "howto=how to|how do i|how can i|how should i|how would i|how could i|how do you|how does one|"
    "how can one|how do we|how can we|what is the way to|what are the steps to|what do i need to "
    "do to|"
    "what is the process for|what is the procedure for|steps to|怎么|如何|"
    "怎样|咋|该怎么|应该怎么|要怎么|怎么才能|怎样才能|如何才能|的方法是什么|的步骤是什么",
    "how|怎么样|咋样",
    "amount=how many|how much|the number of|多少|有多少|几个|有几个|多少个|有多少个|几",
    "whether|吗|是不是|是否",
    NULL,
};

/* A name may bring in a kind of question: to ask for a capital is to ask where. */
static const char *const TOPICS[] = {
    "past=was|were|did",
    "able=can|could|is it possible to|am i allowed to|am i able to|能|可以|能够",
    "whether past=了吗|了没有",
    "able whether=能不能|可不可以|能否|可否",
    "capital where=capital|capital city|city is the capital|首都|首都是哪个城市|首都是哪座城市",
    "height amount=height|how tall|how high|多高|有多高|高度|身高",
    "length amount=length|how long|多长|有多长|长度",
    "length amount time=多久|多长时间",
    "depth amount=depth|how deep|多深|有多深|深度",
    "weight amount=weight|weigh|how heavy|多重|有多重|重量|体重",
    "size amount=size|how big|how large|多大|有多大",
    "age amount=age|how old|几岁|多少岁|年龄|多大年纪",
    "speed amount=speed|how fast|多快|有多快|速度",
    "distance amount=distance|how far|多远|有多远|距离",
    "price amount=price|cost|how expensive|多少钱|价格|价钱|售价",
    "population amount=population|people live in|inhabitants|人口|人口数量",
    "currency|货币",
    "meaning|mean|definition|define|意思|含义|定义",
    "write who past=author|writer|作者",
    "write past=wrote|written|written by|authored|写的|写了",
    "paint who past=painter",
    "paint past=painted|painted by|画的|画了",
    "compose who past=composer",
    "compose past=composed|composed by",
    "direct past=directed|directed by",
    "invent who past=inventor|发明者|发明人",
    "invent past=invented|invented by|发明",
    "discover who past=discoverer|发现者",
    "discover past=discovered|discovered by",
    "found who past=founder|创始人|创办人",
    "found past=founded|founded by|established|成立|创立|创办|建立",
    "born past=born|出生",
    "born when past=date of birth|birth date|birthdate|出生日期",
    "born where past=place of birth|birthplace|出生地",
    "reset|重置|重设",
    "change|modify|alter|修改|更改",
    "cancel|取消",
    "delete|remove|erase|删除|删掉",
    "install|安装",
    "uninstall|卸载",
    "download|下载",
    "register|sign up|注册",
    "login|log in|sign in|log on|登录|登陆",
    "logout|log out|sign out|log off|退出登录",
    "enable|turn on|switch on|activate|开启",
    "disable|turn off|switch off|deactivate|关闭|关掉",
    NULL,
};

static const char *const SYNONYMS[] = {
    "buy|purchase|买|购买",
    "get|obtain|获得|获取",
    "start|begin|开始",
    "end|finish|结束",
    "fix|repair|mend|修理",
    "contact|get in touch with|联系",
    "need|require|需要",
    "choose|select|选择",
    "die|pass away|去世|逝世",
    "happen|occur|take place|发生",
    "have|has|有",
    "do|做",
    "big|large",
    "biggest|largest|最大",
    "tallest|highest|最高",
    "fastest|quickest|最快",
    "father|dad|爸爸|父亲",
    "mother|mom|mum|妈妈|母亲",
    "wife|妻子|老婆",
    "husband|丈夫|老公",
    "child|kid|孩子|小孩",
    "children|kids",
    "film|movie|电影",
    "shop|store|商店",
    "photo|photograph|照片|相片",
    "car|automobile|汽车",
    "computer|电脑|计算机",
    "phone|telephone",
    "email|e mail",
    "wifi|wi fi",
    "app|application",
    "delivery|shipping",
    "support|customer support|customer service|客服",
    "hours|opening hours|business hours|opening times|营业时间",
    "symbol|chemical symbol",
    "colour|color|颜色",
    "centre|center",
    "metre|meter",
    "kilometre|kilometer|km|公里|千米",
    "kilogram|kg|公斤|千克",
    "percent|per cent|%",
    "dollar|$|usd|美元",
    "difference|区别|差别",
    "symptom|症状",
    "illegal|unlawful|against the law|违法|犯法",
    "eat|吃|食用",
    "usable|使用",
    "which ones|哪些|有哪些|有什么|有啥",
    "do about|怎么办|咋办|该怎么办",
    "checkout|check out",
    "say|how do you say|how do i say|how to say|怎么说",
    "spell|how do you spell|how to spell|怎么写",
    "checkin|check in",
    NULL,
};

static const char *const FILLERS[] = {
    "=it|its|that|this|these|those|they|them|their|he|she|his|her|i|me|my|we|our|us|you|your|'s|in|"
    "on|at|to|by|for|from|with|as|into|will|would|been|being|had|also|just|only|very|then|sure|yes|"
    "certainly|of course|great question|good question|answer|the answer|called|named|known as|"
    "city|approximately|around|roughly|currently|typically|usually|generally|simply|i think|"
    "i believe|follow these steps|here|st|nd|rd|th|total|in total",
    "=我|你|您|它|他|她|这|这个|在|于|为|叫|叫做|名为|指|是指|位于|一个|一种|一款|一部|一位|一名|"
    "一些|一定|一般|一样|答案|当然|是的|大约|约|左右|主要|包括|通常|目前|等|个|会|都|也|就|被|把|"
    "共|"
    "一共|"
    "总共|市|非常|不同|不过|不仅",
    NULL,
};

static const char *const NEGATIONS[] = {
    "=not|no|never|none|neither|nor|without|won't|不|没|没有|无|未|非|无法|并非|не|нет|nicht|kein|"
    "keine|pas|non",
    NULL,
};

static const char *const NUMBERS[] = {
    "=zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|"
    "fifteen|sixteen|seventeen|eighteen|nineteen|twenty|thirty|forty|fifty|sixty|seventy|eighty|"
    "ninety|hundred|thousand|million|billion|trillion|half|dozen|once|twice|first|second|third|"
    "fourth|fifth|sixth|seventh|eighth|ninth|tenth|ii|iii|iv|vi|vii|viii|ix",
    "=零|一|二|两|三|四|五|六|七|八|九|十|百|千|万|亿|半",
    NULL,
};

static const char *const DATES[] = {
    "january|jan",
    "february|feb",
    "august|aug",
    "september|sept",
    "october|oct",
    "november|nov",
    "december|dec",
    "=march|april|may|june|july|monday|tuesday|wednesday|thursday|friday|saturday|sunday|today|"
    "tomorrow|yesterday|weekday|weekdays|weekend|weekends|daily|weekly|monthly|yearly|spring|"
    "summer|"
    "autumn|winter|morning|afternoon|evening|night|bc|bce|pm",
    NULL,
};

static const char *const WORDS[] = {
    "=account|password|order|refund|address|subscription|language|country|planet|mountain|river|"
    "ocean|people|world|there|about|between|because|should|president|government|temperature|"
    "different|receive|available|payment|number|company|element|chemical|longest|smallest|"
    "shortest|slowest|oldest|newest|nearest|closest|cheapest|greatest|lowest|and|or|if|but|any|"
    "some|all|each|every|other|another|same|such|more|most|less|many|much|few|both|up|down|out|"
    "off|over|under|before|after|during|against|within|across|near|inside|outside|per|than|"
    "accept|add|allow|apply|arrive|ask|become|believe|belong|book|borrow|break|bring|build|burn|"
    "call|carry|catch|cause|check|clean|close|come|connect|contain|cook|copy|count|cover|create|"
    "cut|decide|deliver|drink|drive|drop|earn|enter|expire|fail|fall|feel|fill|find|fly|follow|"
    "forget|forgot|forgotten|freeze|gain|give|go|grow|help|hold|improve|include|increase|join|"
    "keep|kill|know|last|lead|learn|leave|let|like|list|listen|live|look|lost|made|make|measure|"
    "meet|melt|move|offer|open|pay|pick|place|play|prevent|print|produce|provide|put|reach|read|"
    "recover|reduce|renew|replace|report|request|restart|restore|return|rise|run|save|see|seem|"
    "sell|send|sent|set|share|show|sit|sleep|speak|spoken|spend|stand|stay|stop|submit|switch|"
    "take|talk|teach|tell|think|track|transfer|travel|try|turn|understand|update|upgrade|upload|"
    "use|used|visit|wait|walk|want|wash|watch|wear|win|won|work|boil|amount|animal|area|article|"
    "artist|baby|bag|bank|battery|bed|bike|bill|bird|body|bottle|box|bread|building|bus|"
    "business|button|card|case|cash|cat|class|clothes|coffee|credit|data|date|day|degree|device|"
    "discount|doctor|document|dog|door|employee|error|event|example|exercise|eye|family|fee|"
    "file|fish|flight|floor|food|fruit|game|group|hand|head|health|heart|holiday|home|hotel|"
    "hour|house|information|insurance|invoice|item|job|key|kind|land|laptop|law|leg|level|"
    "library|life|light|limit|line|link|machine|meal|member|method|milk|minute|money|month|"
    "music|name|option|package|page|paper|parcel|park|parking|part|person|picture|piece|plan|"
    "point|policy|power|printer|problem|procedure|process|product|profile|purpose|question|rate|"
    "reason|receipt|record|result|rice|road|room|rule|salary|salt|school|screen|sea|season|"
    "service|setting|side|sky|software|song|sound|staff|station|status|step|student|system|"
    "table|tax|tea|team|term|test|text|thing|ticket|time|town|train|tree|type|user|value|video|"
    "voice|water|way|website|week|winner|woman|man|adult|word|year|bad|best|better|black|blue|"
    "cheap|cold|common|correct|dark|deep|early|easy|empty|expensive|far|fast|free|full|good|"
    "great|green|hard|heavy|high|hot|human|important|late|local|long|low|main|maximum|minimum|"
    "natural|new|next|normal|official|old|online|possible|ready|real|red|right|safe|short|"
    "simple|slow|small|standard|strong|true|useful|warm|white|wrong|young|still|already|ever|"
    "often|always|now",
    "=密码|账号|账户|订单|退款|退货|地址|快递|运费|发票|会员|手机|号码|邮箱|方法|办法|步骤|流程|"
    "原因|时间|地方|地点|城市|国家|问题|情况|东西|忘记|找回|申请|办理|查询|查看|设置|操作|进行|"
    "处理|解决|完成|知道|应该|必须|出现|导致|造成|引起|举办|等于|属于|具体|全部|最多|最少|最长|"
    "费用|条件|要求|材料|作用|用途|功能|特点|好处|坏处|影响|现在|已经|如果|自己",
    /* Each of these is one slip away from another word. */
    "=desert|dessert|trail|trial|casual|causal|dairy|diary|quiet|quite|angel|angle|marital|martial|"
    "united|untied|later|latter|diner|dinner|super|supper|lose|loose|chose|contract|statue|statute|"
    "complaint|compliant|absorption|adsorption|expect|except|through|though|thorough|thought|form|"
    "tired|tried|sacred|scared|silver|sliver|board|broad|barely|barley|carve|crave|farmer|framer|"
    "filed|field|conserve|converse|reserve|reverse|preserve|perverse|county|course|coarse|manger|"
    "manager|costumer|customer|morality|mortality|immoral|immortal|exiting|exciting|existing|"
    "expert|export|current|currant|resign|reign|message|massage|pasta|paste|staring|starting|"
    "starring|heating|hearing|healing|leaning|learning|leading|leasing|leaving|lighting|lightning|"
    "planing|planning|planting|hoping|hopping|filing|filling|coma|comma|canon|cannon|below|bellow|"
    "incest|insect|inspect|addition|addiction|edition|patent|patient|parent|protein|proton|photon|"
    "pubic|public|retail|stationary|stationery|principal|principle|violet|violent|wheat|chance|"
    "charge|cancer|conservation|conversation|relay|replay|reply|string|sting|friend|fiend|"
    "butanal|butanol|ethanal|ethanol|methane|ethane|glucose|sucrose|meiosis|mitosis|ileum|ilium",
    NULL,
};

const char *const *const LEXICON_SENSES[] = {
    [SENSE_LIGHT] = LIGHT,      [SENSE_ASKS] = ASKS,      [SENSE_TOPIC] = TOPICS,
    [SENSE_SYNONYM] = SYNONYMS, [SENSE_FILLER] = FILLERS, [SENSE_NEGATION] = NEGATIONS,
    [SENSE_NUMBER] = NUMBERS,   [SENSE_DATE] = DATES,     [SENSE_WORD] = WORDS,
};

#define ANY(words) "\\b(?:" words ")\\b"

const char *const LEXICON_CUES[] = {
    [CUE_CHATTER] =
        "^(?:(?:hi|hello|hey|there|thanks|thank you|so much|very much|a lot|ok|okay|yes|no|sure|"
        "great|cool|nice|got it|i see|bye|goodbye|good (?:morning|evening|night)|test|testing|lol|"
        "please|continue|go on|never mind|how are you|are you "
        "there|你好|您好|谢谢你?|多谢|好的?|嗯|"
        "哦|啊|呀|哈|呵|在吗|再见|继续|早上好|晚安|知道了|明白了|是的|测试) ?)++$",
    [CUE_GARBLED] = ANY(
        "(?:the|an) (?:the|an|of|what|are|was|does)|of (?:of|are)|is (?:is|are)|"
        "are (?:is|are)|how (?:what|who|why)|(?:what|who|why) (?:what|who|how)") "|"
                                                                                 "\\b(?:the|an|and|"
                                                                                 "my|your)$|^(?:"
                                                                                 "what|who) "
                                                                                 "(?:is|are|was) "
                                                                                 "the \\w+ of$|"
                                                                                 "\\b(\\pL+)(?: "
                                                                                 "\\1\\b){2}|(\\p{"
                                                                                 "Han})\\2{3}|的的("
                                                                                 "?!确)|吗吗|^["
                                                                                 "的了吗呢](?!["
                                                                                 "解确士])|"
                                                                                 "(?:因为|但是|"
                                                                                 "而且|如果|关于)$",
    [CUE_KEYSTROKES] = "asdf|sdfg|dfgh|fghj|ghjk|hjkl|qwer(?!ty)|zxcv|[bcdfghjklmnpqrstvwxz]{7}",
    [CUE_FOLLOWS_UP] =
        "^(?:and|what about|how about|what else|anything else|tell me more)\\b|"
        "\\b(?:the above|you (?:just )?(?:said|mentioned)|(?:that|this|other|first|second|last) "
        "one)\\b|^那.{0,8}呢$|^(?:还有呢|然后呢)|^上面的|刚才|你说的",
    [CUE_POINTER] =
        ANY("he|she|him|his|her|they|them|their|its|these|those|"
            "this(?! year)") "|(?<![其吉])[他她它](?!人)|[这那][个是些道张句篇首段](?!世界)",
    [CUE_WEAK_POINTER] = "\\b(?:it(?!.* (?:to|that|in|on|when|if) )|that)\\b",
    [CUE_MOMENT] =
        ANY("today|tonight|tomorrow|yesterday|right now|what (?:time|day) is it|"
            "latest news|this (?:week|weekend|month)") "|"
                                                       "^(?:what|how) is the weather(?: like)?(?: "
                                                       "now)?$|"
                                                       "今天|明天|昨天|今晚|今日|现在几点|最新|"
                                                       "还有几天|天气(?:预报|怎么样|如何)?$",
    [CUE_OPINION] =
        ANY("do you (?:think|like|prefer|feel|believe)|your (?:opinion|view|take|favou?rite|"
            "thoughts)|best(?! before)|better|worth (?:it|the|\\w+ing)|overrated|underrated|"
            "pros and cons|(?:good|bad) (?:idea|thing|or bad)|recommend|advice|tips|"
            "meaning of life|what makes an? (?:good|great)") "|^should\\b|"
                                                             "你觉得|你认为|怎么看|如何看待|"
                                                             "如何评价|你喜欢|好不好|值得|值不值|"
                                                             "推荐|建议|该不该|应不应该|"
                                                             "要不要|(?:哪|什么|谁).{0,6}好(?:看|"
                                                             "吃|玩|用|听)?$|更好|好还是|(?:好看|"
                                                             "好玩|好吃|好|帅)吗|利弊",
    [CUE_OWN_AFFAIRS] =
        ANY("my|our|your|we|(?:do|are|can|will) you(?! (?:know|tell|please))|"
            "can i|the (?:shop|store|office|company|app)|delivery|shipping|refunds?|"
            "opening hours") "|我的|我们|你们|你的|退款|退货|发货|客服|营业时间",
    [CUE_CHOICE] = "\\bor\\b(?! not)|\\b(?:better|worse) than\\b|还是|[和与跟].+(?:哪个|谁)",
    [CUE_ABOUT_WORDS] = ANY(
        "mean|meaning|say|spell|spelled|spelt|pronounced?|translate|translation|"
        "word|phrase|synonyms?|antonyms?|plural|rhymes?|stand for") "|"
                                                                    "意思|含义|怎么[说读写念]|["
                                                                    "英日韩法德俄][语文]|翻译|拼音|"
                                                                    "组词|[近反同]义词|造句",
    [CUE_ASKS_MEANING] =
        "^(?:what does (?=.+ mean$)|(?:what is )?(?:the )?meaning of |请问)| mean$|"
        "(?:是?(?:什么|啥)(?:意思|含义)|的(?:意思|含义)(?:是什么|是啥)?)[啊呀呢]?$",
    [CUE_POLAR] =
        "^(?:(?:\\pL{3,}est|(?:un|dis|de|re|non|up|down|over|under)\\pL{4,}|up|down|out|off|before|"
        "after|"
        "over|under|more|less|most|least|best|worst|better|worse|m(?:ax|in)imum|next|last|previous|"
        "(?:open|clos|buy|sell|start|begin|end|stop|import|export|enabl|install|connect|add|creat|"
        "freez|boil|melt|increas|los|win|send|arriv|lend|borrow|log|sign|turn|switch|check)"
        "(?:e|e?s|ed|ing)?|won|lost|inside|outside|early|late|hot|cold|good|bad|free|"
        "adults?|child|children|kids?|bab(?:y|ies)|(?:wo)?m[ae]n|(?:fa|mo)ther|wife|husband)\\b|"
        "最|好处|坏处|开启|关闭|开始|结束|安装|卸载|登录|退出|取消|删除|注册|申请|父|母|爸|妈)",
    [CUE_TURNS] = "^(?:(?:not|no|never|nobody|without|less|fewer|because|(?:reduc|(?:in|de)creas|"
                  "avoid|prevent|lack|"
                  "lower|rais)\\w*)\\b|不(?![过仅同少])|没|无|减|增|避免|降低|提高|缺|因为)",
    [CUE_ABSTAINS] =
        "^.{0,60}?\\K(?:\\b(?:i (?:do|did|can|could) not (?:quite )?(?:know|get "
        "that|catch|say|tell|answer|help|find|provide|"
        "have|understand|assist)|i am (?:not sure|not able|unable|not certain)|no idea|as an ai|"
        "not enough (?:information|context)|(?:please|could you) (?:clarify|rephrase)|"
        "something went wrong|an error occurred)\\b|^(?:unknown|not sure|n / a|null)$|"
        "(?:无法|不能)(?:提供|确定|回答|获取|得知|预测|判断|给出|理解)|不知道|不清楚|没听懂|不明白|"
        "不确定|"
        "没有提供|问题不明确|需要更多(?:上下文|信息))",
    [CUE_HEDGES] =
        ANY("depends|maybe|perhaps|possibly|might|sometimes") "|取决于|(?<!不)可能|"
                                                              "不一定|因.{1,6}而异|视情况",
    [CUE_AGREES] = "^(?:(?:yes|yeah|yep|correct|true|absolutely|да)\\b|是的|对的|没错|[是对]$)",
    [CUE_DISAGREES] = "^(?:(?:no|nope|false|нет)\\b|不是的|不对|否$)",
    [CUE_ASIDE] = "^(?:\\(|(?:which|who|where|a|an|located|situated|known|with|on the|but|although|"
                  "though|while|because|since|not|however|making|also|it)\\b|它|位于|也|但|不过|"
                  "而不是|因为|这)",
    [CUE_FRAMES] = "^(?:here (?:is|are)|it depends|that depends|ultimately|in the end|"
                   "there (?:is no (?:right|one|single)|are (?:several|many|pros))|"
                   "(?:that is a )?(?:good|great) question|i hope|hope (?:this|that)|let me know|"
                   "opinions (?:differ|vary)|以下是|希望|总之|这取决于|因人而异|这个问题)",
};

// NOLINTEND(bugprone-suspicious-missing-comma)
